"""What `champion-2` does with its choices, and how that depends on whom it is playing."""

from collections.abc import Iterator

import numpy as np

from uno_agents import load, win_rate
from uno_agents.players.player import Player
from uno_agents.players.spec import CHAMPION, CHAMPION_2
from uno_env import Rules, actions, cards, layout
from uno_env.history import Context
from uno_env.support.arrays import Array

from .harness import Table
from .strength import SEED

GAMES = 20_000
COMPANY = [(players, opponent) for players in (2, 4) for opponent in (CHAMPION, "greedy")]


class Watched:
    """`champion-2`, whose decisions are kept."""

    takes_compact = wants_context = True

    def __init__(self) -> None:
        self._player = Player(load(CHAMPION_2))
        self.decisions: list[tuple[Array, Array, Array]] = []

    def act(
        self,
        observations: Array,
        masks: Array,
        rng: np.random.Generator,
        context: Context | None = None,
    ) -> Array:
        chosen = self._player.act(observations, masks, rng, context)
        self.decisions.append((observations, masks, chosen))
        return chosen

    def forget(self, keys: Array) -> None:
        self._player.forget(keys)


def habits(observations: Array, masks: Array, chosen: Array) -> dict[str, tuple[Array, Array]]:
    """For each habit, the decisions that gave the chance and those that took it."""
    in_play = observations[:, layout.PHASE + actions.PHASE_PLAY] == 1
    in_drawn = observations[:, layout.PHASE + actions.PHASE_DRAWN] == 1
    has_colored = masks[:, : cards.WILD].any(axis=1)
    has_wild = masks[:, cards.WILD : cards.CARD_COUNT].any(axis=1)
    by_color = (
        observations[:, : cards.WILD].reshape(len(observations), cards.COLOR_COUNT, -1).any(axis=2)
    )
    holds_color = (by_color * observations[:, layout.COLOR : layout.COLOR + cards.COLOR_COUNT]).any(
        axis=1
    )
    could_bluff = in_play & holds_color & (masks[:, cards.WILD_DRAW_FOUR] == 1)
    plays_wild = (chosen >= cards.WILD) & (chosen < cards.CARD_COUNT)
    return {
        "draws though a colored card fits": (in_play & has_colored, chosen == actions.DRAW),
        "draws when only a wild card fits": (in_play & has_wild & ~has_colored, ~plays_wild),
        "spends a wild card though a colored one fits": (
            in_play & has_wild & has_colored,
            plays_wild,
        ),
        "keeps a drawn colored card": (in_drawn & has_colored, chosen == actions.PASS),
        "keeps a drawn wild card": (in_drawn & has_wild, chosen == actions.PASS),
        "bluffs when it could": (could_bluff, chosen == cards.WILD_DRAW_FOUR),
        "challenges": (masks[:, actions.CHALLENGE] == 1, chosen == actions.CHALLENGE),
        "calls UNO": (masks[:, actions.UNO] == 1, chosen == actions.UNO),
        "catches": (masks[:, actions.CATCH] == 1, chosen == actions.CATCH),
    }


class Forgetful:
    """A player that is silent at every other call, so that there is something to catch."""

    takes_compact = True

    def __init__(self, spec: str):
        self._player = load(spec)

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        chosen = self._player.act(observations, masks, rng)
        return np.where(
            (chosen == actions.UNO) & (rng.random(len(chosen)) < 0.5), actions.PASS, chosen
        )


def _share(chances: Array, taken: Array) -> str:
    return f"{taken[chances].mean():.1%} of {chances.sum():,}" if chances.any() else ""


def run(quick: bool) -> Iterator[Table]:
    games, columns = 20 if quick else GAMES, []
    for players, opponent in COMPANY:
        watched = Watched()
        win_rate(watched, Forgetful(opponent), Rules(players=players), games, SEED)
        columns.append(habits(*map(np.concatenate, zip(*watched.decisions, strict=True))))
    rows = [[name, *(_share(*each[name]) for each in columns)] for name in columns[0]]
    titles = [f"{players} players, against `{opponent}`" for players, opponent in COMPANY]
    yield Table("Habits in classic", ["habit", *titles], rows, f"{games:,} games a column.")
