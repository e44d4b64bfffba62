class Player:
    """Takes its first legal action."""

    def __init__(self, rules):
        pass

    def act(self, observations, masks, rng):
        return masks.argmax(axis=1)
