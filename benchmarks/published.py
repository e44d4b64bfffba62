"""`rlcard-rule` beside RLCard's own agent, and `unoai` beside the rates that UnoAI publishes."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from uno_agents import win_rate
from uno_agents.players.published import PublishedPlayer, RLCardRule, UnoAI
from uno_env import Game, Rules
from uno_env.cards import CARD_COUNT
from uno_env.layout import FIELDS
from uno_env.support.arrays import Array

from .harness import Table, Target, target_table
from .peers import peer
from .rlcard_seat import FollowedGame, card_name

RLCARD_GAMES, UNOAI_GAMES = 500, 300_000
# UnoAI's game has no calls and no challenges, and allows a Wild Draw Four at any time.
UNOAI_RULES = {"wild_draw_four": "free", "uno_call": "auto"}
# The percent of 10 million games that `MixBot2` wins against `RandomBot`, by the number of players.
UNOAI_RATES = {2: 68.8, 6: 24.2}

Chances = Mapping[str, float]


class Agreement(NamedTuple):
    """How many decisions of one kind were compared, and at how many the two players differ."""

    decisions: int
    different: int


class RandomBot(PublishedPlayer):
    """The opponent of UnoAI's published rates: any card that fits, and any color."""

    def weigh_turn(self, compact: Array, legal: Array) -> Array:
        weights = legal.astype(np.int8)
        weights[:, :CARD_COUNT] *= FIELDS["hand"].of(compact)
        weights[weights[:, :CARD_COUNT].any(axis=1), CARD_COUNT:] = 0
        return weights

    def weigh_colors(self, compact: Array, legal: Array) -> Array:
        return legal


def our_chances(player: PublishedPlayer, game: Game) -> Chances:
    """Return the chance of each action that the player may take, by its name."""
    observation, mask = game.observe(game.to_move)
    chances = player.action_chances(observation[None], mask[None])[0]
    return {game.rules.actions[action]: chances[action] for action in np.flatnonzero(chances)}


def their_options(agent: Any, state: dict[str, Any]) -> list[str]:
    """Return the actions among which RLCard's agent draws evenly, with any repeats."""
    with mock.patch("numpy.random.choice", list):
        answer = agent.step(state)
    return [answer] if isinstance(answer, str) else list(answer)


def shares(names: list[str]) -> Chances:
    return {name: count / len(names) for name, count in Counter(names).items()}


def compare(player: PublishedPlayer, game: Game, options: list[str]) -> Iterator[tuple[str, bool]]:
    """Yield the kind of each decision of one turn, and whether the player agrees with `options`."""

    def same(ours: Chances, theirs: Chances) -> bool:
        return ours.keys() == theirs.keys() and all(np.isclose(ours[e], theirs[e]) for e in ours)

    cards = [each if each == "draw" else card_name(each) for each in options]
    yield "a card or a draw", same(our_chances(player, game), shares(cards))
    if cards[0].startswith("wild") and game.hand_sizes[game.to_move] > 1:
        game = game.copy()
        game.step(cards[0])
        ours = {name.removeprefix("color:")[0]: p for name, p in our_chances(player, game).items()}
        theirs = shares([each[0] for each in options])
        if cards[0] == "wild":
            yield "a Wild's color", same(ours, theirs)
        elif len(ours) == 1:
            yield "a Wild Draw Four's color", same(ours, theirs)
        else:
            yield "a Wild Draw Four's color, among equals", theirs.keys() <= ours.keys()


def beside_rlcard(player: PublishedPlayer, games: int) -> dict[str, Agreement]:
    """Compare the player with `uno-rule-v1` at every turn of games in RLCard's own UNO."""
    env = peer("rlcard").make("uno", config={"seed": 0})
    env.game = FollowedGame(env.game)
    agent, rng = peer("rlcard.models").load("uno-rule-v1").agents[0], np.random.default_rng(0)
    counts = Counter[tuple[str, bool]]()
    for _ in range(games):
        state, _ = env.reset()
        while not env.is_over():
            options = their_options(agent, state)
            if env.game.follower is not None:
                counts.update(compare(player, env.game.follower, options))
            state, _ = env.step(options[rng.integers(len(options))], raw_action=True)
    return {
        kind: Agreement(counts[kind, True] + counts[kind, False], counts[kind, False])
        for kind, _ in sorted(counts)
    }


def run(quick: bool) -> Iterator[Table]:
    kinds = beside_rlcard(RLCardRule(), 5 if quick else RLCARD_GAMES)
    yield Table(
        "`rlcard-rule` beside RLCard's `uno-rule-v1`",
        ["decision", "compared", "different"],
        [[kind, f"{each.decisions:,}", f"{each.different:,}"] for kind, each in kinds.items()],
        "Two decisions are the same if every action has the same probability. Among equally long "
        "colors RLCard goes by the order of the hand, so there its color must be one of ours.",
    )
    different = sum(each.different for each in kinds.values())
    rows, targets = [], [Target("decisions that differ from RLCard's", different, 0, at_most=True)]
    for players, published in UNOAI_RATES.items():
        rules = Rules.resolve(UNOAI_RULES, players=players)
        ours = win_rate(UnoAI(), RandomBot(), rules, 60 if quick else UNOAI_GAMES)
        rows.append([str(players), str(ours), f"{published}%"])
        measure = f"points from UnoAI's rate, with {players} players"
        targets.append(Target(measure, abs(100 * ours.rate - published), 0.5, at_most=True))
    yield Table(
        "`unoai` against UnoAI's `RandomBot` in every other seat",
        ["players", "`unoai` wins", "published"],
        rows,
    )
    yield target_table("Targets", targets)
