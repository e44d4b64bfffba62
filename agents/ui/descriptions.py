"""Seats, moves and questions in words, for both the terminal and the browser."""

from collections.abc import Sequence

from uno_env import Event, Game
from uno_env.cards import FIRST_CUSTOM
from uno_env.text.words import choice_words, counted, effects_words, failed_challenge_words

from .setup_words import player_words


def seat_names(labels: Sequence[str]) -> list[str]:
    """Return a name for each seat: its label in words, with its number if others share that."""
    names = [player_words(label) for label in labels]
    return [f"{name} #{seat}" if names.count(name) > 1 else name for seat, name in enumerate(names)]


def action_words(game: Game, action: str, names: Sequence[str]) -> str:
    """Describe an action of the seat to move for a person. `names` has each seat's name."""
    clockwise = [*names[game.to_move :], *names[: game.to_move]]
    return choice_words(action, game.phase, game.pending_draw, clockwise)


def question_note(game: Game, names: Sequence[str]) -> str:
    """Return the public facts that bear on the decision that is due, or "" if it needs none."""
    rules, card = game.rules, game.rules.card_id(game.top)
    penalty = counted(rules.uno_penalty, "card")
    if game.phase == "challenge":
        return " ".join(filter(None, [_challenge_note(game, names), _stacking_note(game)]))
    if game.phase == "uno":
        return f"Being caught silent costs {penalty}."
    if game.phase == "catch":
        silent = names[_latest(game, "silent").seat or 0]
        return f"{silent} did not call UNO. Being caught costs {penalty}."
    if game.phase == "target" and card >= FIRST_CUSTOM:
        return f"The card says: {effects_words(rules.custom_cards[card - FIRST_CUSTOM])}."
    if game.phase == "target":
        return "The two hands are swapped."
    return ""


def _challenge_note(game: Game, names: Sequence[str]) -> str:
    """Say when a challenge of the top card wins and what a failed one costs, if one is allowed."""
    if "challenge" not in game.legal_actions():
        return ""
    played, price = _latest(game, "play", "stack"), failed_challenge_words(game.pending_draw)
    if played.kind == "stack":
        return f"It was stacked, so it is no bluff: a challenge costs {price}."
    wild = " or another wild card" if game.rules.wilds_block_draw_four else ""
    return (
        f"It was played on {played.color}. A challenge wins if {names[played.seat or 0]} held "
        f"{played.color}{wild}, and costs {price} if not."
    )


def _stacking_note(game: Game) -> str:
    """Say which cards pass the top card on, if the rules let any."""
    if game.rules.stacking == "off":
        return ""
    if game.top == "wild-draw-four":
        same, other = "Wild Draw Four", f"{game.color} Draw Two"
    else:
        same, other = "Draw Two", "Wild Draw Four"
    answers = f"{same} or a {other}" if game.rules.stacking == "any" else same
    return f"A {answers} passes it on."


def _latest(game: Game, *kinds: str) -> Event:
    return next(event for event in reversed(game.public_history()) if event.kind in kinds)
