"""A seat's prompt. It is made from that seat's observation and history, so it can leak nothing."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from ..history import Event
from ..observations import DecodedObservation, decode_observation
from ..rules import Rules
from ..support.arrays import Array
from .narrator import Narrator
from .rulebook import rulebook
from .words import QUESTIONS, card_words, cards_words, choice_words, counted, direction_words

RECENT_LINES, MORE_FOR_EACH_SEAT = 12, 4
# This instruction has no placeholder for the move, since small models would copy it.
ANSWER_FORM = 'End your reply with "Answer:" and then one of these moves.'
GAME_OVER, NOT_YOUR_MOVE = "The game is over.", "It is not your move."


def describe(
    rules: Rules, observation: Array, mask: Array, history: Sequence[Event], seat: int
) -> str:
    """Return a seat's prompt: the rules, recent events, the table, its hand and its legal moves.

    Opponents are numbered clockwise from the seat, as the `target:` actions are.
    """
    seen, clockwise = decode_observation(observation, rules), _names(rules)
    narrator = Narrator(rules, [clockwise[each - seat] for each in range(rules.players)])
    story = narrator.news(history)[-RECENT_LINES - MORE_FOR_EACH_SEAT * rules.players :]
    scores = [*narrator.scores[seat:], *narrator.scores[:seat]] if history else None
    sections = [
        f"You are playing UNO at a table of {rules.players}.",
        f"Rules:\n{rulebook(rules)}",
        _listed("Recent events, the latest last:", story) if story else "",
        _listed("The table:", list(_table(rules, seen, scores))),
        f"Your hand: {cards_words(seen.hand) or 'empty'}",
        question(rules, observation, mask),
    ]
    return "\n\n".join(each for each in sections if each)


def question(rules: Rules, observation: Array, mask: Array) -> str:
    """Return the end of a prompt: the decision, the legal moves and how to answer."""
    phase = decode_observation(observation, rules).phase
    if not mask.any():
        return GAME_OVER if phase == "over" else NOT_YOUR_MOVE
    listed = "".join(f"\n- {move}" for move in listed_moves(rules, observation, mask).values())
    return f"{QUESTIONS[phase]}. Your legal moves:{listed}\n{ANSWER_FORM}"


def listed_moves(rules: Rules, observation: Array, mask: Array) -> dict[str, str]:
    """Return the words in which a prompt lists each legal action, by name and in order of id."""
    seen, clockwise = decode_observation(observation, rules), _names(rules)
    legal = [rules.actions[action] for action in np.flatnonzero(mask)]
    return {each: choice_words(each, seen.phase, seen.pending_draw, clockwise) for each in legal}


def _names(rules: Rules) -> list[str]:
    return ["you", *(f"Player {seat}" for seat in range(1, rules.players))]


def _listed(heading: str, lines: Sequence[str]) -> str:
    return heading + "".join(f"\n- {re.sub('^you', 'You', line)}" for line in lines)


def _table(rules: Rules, seen: DecodedObservation, scores: Sequence[int] | None) -> Iterator[str]:
    """Yield the prompt's lines on the top card, the opponents, the draw pile and the scores."""
    is_naming = seen.phase == "color" or seen.color is None
    color = "The color is yet to be named." if is_naming else f"The color is {seen.color}."
    yield f"The top card is {card_words(seen.top)}. {color}"
    if seen.pending_draw:
        yield f"The cards to be drawn stand at {seen.pending_draw}."
    if seen.pending_draw and seen.top == "wild-draw-four":
        yield f"The color before it was {rules.colors[int(seen.fields['previous_color']) - 1]}."
    names, order = _names(rules), [seen.direction * turn for turn in range(1, rules.players)]
    if rules.players > 2:
        after = ", ".join(names[each] for each in order)
        yield f"Play runs {direction_words(seen.direction)}. After you come {after}."
    for each in order:
        known = seen.known.get(each % rules.players)
        among = f", among them {cards_words(known)}" if known else ""
        partner = ", your partner," if each % rules.teams == 0 else ""
        yield f"{names[each]}{partner} holds {counted(seen.hand_sizes[each], 'card')}{among}."
    yield f"The draw pile has {counted(seen.draw_pile_size, 'card')}."
    if rules.target_score and scores:
        yield f"Scores: {', '.join(f'{names[each]} {scores[each]:,}' for each in [0, *order])}."
