import uno_agents


def player(rules):
    """It always says draw, which is not always legal."""
    return uno_agents.TextPlayer(lambda prompt: "draw", rules, concurrency=1)


class Faulty:
    def __init__(self, rules):
        pass

    def act(self, observations, masks, rng):
        assert not masks[:, 52].any()
        return masks.argmax(axis=1)
