"""What `champion` does with its choices, in games against itself."""

from collections.abc import Iterator

import numpy as np

from uno_agents import load, win_rate
from uno_env import Rules, actions, cards, layout
from uno_env.support.arrays import Array

from .harness import Table
from .strength import SEED

GAMES = 20_000
HAND_SIZES = {"1": (1, 1), "2": (2, 2), "3 to 4": (3, 4), "5 to 7": (5, 7), "8 or more": (8, 127)}


class Watched:
    """A player whose decisions are kept."""

    takes_compact = True

    def __init__(self) -> None:
        self._player = load("champion")
        self.decisions: list[tuple[Array, Array, Array]] = []

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        chosen = self._player.act(observations, masks, rng)
        self.decisions.append((observations, masks, chosen))
        return chosen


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


class Forgetful(Watched):
    """`champion`, but silent at every other call, so that there is something to catch."""

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        chosen = self._player.act(observations, masks, rng)
        return np.where(
            (chosen == actions.UNO) & (rng.random(len(chosen)) < 0.5), actions.PASS, chosen
        )


def _share(chances: Array, taken: Array) -> str:
    return f"{taken[chances].mean():.1%}" if chances.sum() >= 100 else ""


def run(quick: bool) -> Iterator[Table]:
    games = 20 if quick else GAMES
    for players in (2, 4):
        watched = Watched()
        win_rate(watched, Forgetful(), Rules(players=players), games, SEED)
        observations, masks, chosen = map(np.concatenate, zip(*watched.decisions, strict=True))
        smallest = observations[:, layout.HAND_SIZES + 1 : layout.HAND_SIZES + players].min(axis=1)
        bands = [(low <= smallest) & (smallest <= high) for low, high in HAND_SIZES.values()]
        rows = [
            [
                name,
                f"{chances.sum():,}",
                *(_share(chances & band, taken) for band in [True, *bands]),
            ]
            for name, (chances, taken) in habits(observations, masks, chosen).items()
        ]
        title = f"classic, {players} players, by the smallest hand among the opponents"
        note = f"{games:,} games. A cell with fewer than 100 chances is empty."
        yield Table(title, ["habit", "chances", "all", *HAND_SIZES], rows, note)
