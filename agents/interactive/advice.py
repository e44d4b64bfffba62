"""The legal moves of a position, ranked by the chance of winning after each."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rich.table import Table

from uno_env import Game, Policy, Rules, UnoError
from uno_env.cards import MAX_DECK, MAX_PLAYERS, WILD
from uno_env.policy import act
from uno_env.position import card_ids, cards_left, count_cards
from uno_env.seating import context_for
from uno_env.support.errors import quoted, whole_number
from uno_env.text.words import cards_words, counted

from ..players.faults import Fault, PlayerError, Trouble
from ..players.guest import Guest
from ..players.search import move_chances
from ..terminal import printable
from .words import action_words

_ERRORS_PER_MARGIN = 1.96


@dataclass(frozen=True)
class Advice:
    words: str
    chance: float
    margin: float  # half of a 95% interval


def read_numbers(flag: str, text: str) -> list[int]:
    words = re.findall(r"[^,;\s]+", text)
    if not words or not all(re.fullmatch(r"[0-9]{1,10}", word) for word in words):
        raise UnoError(f"{flag} takes whole numbers with commas, as in 3,6, not {quoted(text)}.")
    return [int(word) for word in words]


def read_cards(rules: Rules, text: str) -> list[str]:
    """Cards with commas between them. Spaces will do for one-word names, as in `R5 B7 W`."""
    names = []
    for part in filter(None, map(str.strip, re.split(r"[,;\n]", text))):
        words = part.split()
        # `Wild +4` is one card, though each of its words would be a card too.
        joined = (part, *map("".join, itertools.pairwise(words)))
        apart = all(_is_card(rules, word) for word in words)
        names += words if apart and not any(_is_card(rules, each) for each in joined) else [part]
    try:
        return [rules.actions[rules.card_id(name)] for name in names]
    except UnoError as error:
        raise UnoError(f"{error} Put commas between cards.") from None


def _is_card(rules: Rules, name: str) -> bool:
    try:
        rules.card_id(name)
    except UnoError:
        return False
    return True


def described_game(
    rules: Rules,
    hand: Sequence[str],
    top: str,
    color: str | None,
    opponents: Sequence[int],
    discards: Sequence[str] = (),
    scores: Sequence[int] | None = None,
) -> Game:
    """A game in which seat 0 sees this position. The opponents' cards are mere stand-ins."""
    if not hand:
        raise UnoError("The hand is empty, so the round is over. Name at least one card.")
    if rules.card_id(top) >= WILD and color is None:
        raise UnoError("The top card is wild. Give the color that was named, as in --color blue.")
    if scores is not None and rules.target_score is None:
        raise UnoError("Scores count only in a match. Add --set target_score=500.")
    for size in opponents:
        whole_number("The number of an opponent's cards", size, 1, MAX_DECK)
    named = card_ids(rules, "cards", [*hand, top, *discards])
    left = cards_left(rules, count_cards(named))
    if sum(opponents) > left.sum():
        raise UnoError(
            f"The opponents cannot hold {sum(opponents)} cards: besides those named, the deck has "
            f"{left.sum()}. Give smaller numbers."
        )
    unseen = (rules.actions[card] for card, copies in enumerate(left) for _ in range(copies))
    hands = [hand, *(list(itertools.islice(unseen, size)) for size in opponents)]
    return Game.from_position(rules, hands, top, color, (), discards, scores=scores, seed=0)


def table_size(opponents: Sequence[int]) -> int:
    return 1 + whole_number("The number of opponents", len(opponents), 1, MAX_PLAYERS - 1)


def position_words(game: Game) -> str:
    """The position as it was understood, so that a misread name does not go unnoticed."""
    named = f", with {game.color} named" if game.rules.card_id(game.top) >= WILD else ""
    others = ", ".join(counted(size, "card") for size in game.hand_sizes[1:])
    return (
        f"Your hand: {cards_words(game.hand(0))}\n"
        f"On top: {cards_words([game.top])}{named}\n"
        f"{'Opponents and partners' if game.rules.has_partners else 'Opponents'}, in turn order: "
        f"{others}"
    )


def rank_moves(
    game: Game, coach: Guest, names: Sequence[str], rng: np.random.Generator, deals: int
) -> list[Advice]:
    """The best move first, from what the seat to move knows. It all counts as one decision."""
    try:
        return coach.run_again_if_killed(_ranked, game, names, rng, deals)
    except Trouble as trouble:
        raise PlayerError(Fault.at(game, coach.label, trouble)) from trouble.__cause__


def _ranked(
    policy: Policy, game: Game, names: Sequence[str], rng: np.random.Generator, deals: int
) -> list[Advice]:
    """This runs where the coach is."""
    with context_for(policy, game) as context:
        chances = move_chances(policy, game.rules, *game.observe(game.to_move), rng, deals, context)
    ranking = [
        Advice(
            _plan(game, game.rules.actions[action], policy, names, rng),
            move.chance,
            move.error * _ERRORS_PER_MARGIN,
        )
        for action, move in chances.items()
    ]
    return sorted(ranking, key=lambda advice: -advice.chance)


def _plan(
    game: Game, action: str, policy: Policy, names: Sequence[str], rng: np.random.Generator
) -> str:
    """The move, with the color and the target that the policy would add to a card."""
    words, ahead = [action_words(game, action, names)], game.copy()
    ahead.step(action)
    # These bring new cards first, and a choice made with them in hand would give them away.
    unforeseen = action == "wild-shuffle-hands" or ahead.rounds > game.rounds
    while ahead.phase in ("color", "target") and not unforeseen:
        observation, mask = ahead.observe(ahead.to_move)
        with context_for(policy, ahead) as context:
            (chosen,) = act(policy, observation[None], mask[None], rng, context)
        choice = ahead.rules.actions[int(chosen)]
        verb = "name" if ahead.phase == "color" else "choose"
        words.append(f"{verb} {action_words(ahead, choice, names)}")
        ahead.step(choice)
    return ", ".join(words)


def advice_table(ranking: Sequence[Advice]) -> Table:
    table = Table("", "move", "chance of winning", box=None, pad_edge=False)
    for place, advice in enumerate(ranking):
        chance = f"{advice.chance:6.1%} ± {advice.margin:.1%}"
        table.add_row(" " if place else ">", printable(advice.words), chance)
    return table
