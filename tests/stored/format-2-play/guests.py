import uno_agents


def reader(rules):
    """Always replies with the same word, which is not always a legal move."""
    return uno_agents.TextPlayer(lambda prompt: "draw", rules, concurrency=1)


class Faulty:
    def __init__(self, rules):
        pass

    def act(self, observations, masks, rng):
        raise RuntimeError("broken")
