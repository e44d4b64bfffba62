"""The model-labelled replies. `python -m tests.text.labelled` prints how they are read."""

import tomllib
from pathlib import Path

from uno_env import Game, UnoError, parse_action

UNCLEAR = "no clear answer"
FILES = ("replies.toml", "more_replies.toml", "blind_replies.toml")


def game_at(hands, top, rules="classic", moves="", **options):
    game = Game.from_position(rules, [hand.split() for hand in hands], top, seed=0, **options)
    for move in moves.split():
        game.step(move)
    return game


def read(reply, legal, rules="classic"):
    try:
        return parse_action(reply, legal, rules)
    except UnoError:
        return UNCLEAR


def readings(file):
    """Each reply with its label and the move that it is read as."""
    stored = tomllib.loads(Path(__file__).with_name(file).read_text("utf-8"))
    for name, replies in stored["replies"].items():
        game = game_at(**stored["positions"][name])
        for label, reply in replies:
            assert label in (*game.legal_actions(), UNCLEAR)
            yield reply, label, read(reply, game.legal_actions(), game.rules)


if __name__ == "__main__":
    for file in FILES:
        rows = list(readings(file))
        missed = [row for row in rows if row[1] != row[2]]
        print(*missed, sep="\n")
        refused = sum(move == UNCLEAR for _, _, move in missed)
        clear = sum(label != UNCLEAR for _, label, _ in rows)
        wrong = len(missed) - refused
        print(f"{file}, {len(rows)} replies: {wrong} wrong moves, {refused} of {clear} refused")
