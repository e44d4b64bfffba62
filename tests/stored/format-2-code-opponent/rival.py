import uno_env


class Rival:
    """Plays as greedy does, but fails when it may challenge."""

    def __init__(self, rules):
        self.greedy = uno_env.ScriptedPlayer("greedy")

    def act(self, observations, masks, rng):
        assert not masks[:, uno_env.actions.CHALLENGE].any()
        return self.greedy.act(observations, masks, rng)
