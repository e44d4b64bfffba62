"""One static page that steps through recorded games."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2

from uno_env import Game
from uno_env.cards import CARD_COUNT
from uno_env.render import theme
from uno_env.support.files import write_atomically
from uno_env.text.narrator import Narrator
from uno_env.text.words import QUESTIONS, card_words

from ..records.record import Move, Record, replayed
from .words import action_words, may_pause, seat_names

MAX_GAMES = 100
_MARK = '<meta name="generator" content="uno replay">'


def write_replay_page(
    path: Path, records: Sequence[Record], first_number: int = 1, coach: str | None = None
) -> None:
    """A page with the first `MAX_GAMES` records. `coach` names whose thoughts they hold."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    games = [_game(each, number) for number, each in enumerate(records[:MAX_GAMES], first_number)]
    page = templates.get_template("replay.html").render(
        mark=_MARK,
        coach=coach,
        theme=theme,
        shapes={name: look.shape for name, look in theme.LOOKS.items()},
        data={"games": games, "questions": QUESTIONS, "coach": coach},
    )
    write_atomically(path, page)


def is_replay_page(path: Path) -> bool:
    with path.open("rb") as stream:
        return _MARK.encode() in stream.read(1024)


def _game(record: Record, number: int) -> dict[str, Any]:
    names, frames = seat_names(record.players), []
    narrators = Narrator(record.rules, names), Narrator(record.rules, names)
    for game, move in itertools.zip_longest(replayed(record), record.moves):
        frame = _table(game) | {"events": list(_news(game, *narrators))}
        frames.append(frame | (_decision(game, move, names) if move else {}))
    cards = record.rules.actions[:CARD_COUNT]
    return {
        "number": number,
        "rules": str(record.rules),
        "seed": str(record.seed),  # too long for a JavaScript number
        "target": record.rules.target_score,
        "names": names,
        "cards": [{"name": card, "words": card_words(card)} for card in cards],
        "winners": game.winners,
        "teams": record.rules.teams,
        "frames": frames,
    }


def _table(game: Game) -> dict[str, Any]:
    seats, card_id = range(game.rules.players), game.rules.card_id
    return {
        "hands": [list(map(card_id, game.hand(seat))) for seat in seats],
        "known": [
            [viewer, owner, list(map(card_id, cards))]
            for viewer, owner in itertools.permutations(seats, 2)
            if (cards := game.known_cards(viewer, owner))
        ],
        "top": card_id(game.top),
        "color": game.color,
        "direction": game.direction,
        "pile": game.draw_pile_size,
        "pending": game.pending_draw,
        "scores": game.scores,
        "hiddenFrom": [seat for seat in seats if not may_pause(game, seat)],
    }


def _news(game: Game, seer: Narrator, onlooker: Narrator) -> Iterator[list[str | int | None]]:
    """For each new event: what the table is told, what a seat that saw more is, and that seat."""
    events, public = game.history(None)[seer.told :], game.public_history()[onlooker.told :]
    public_lines = onlooker.sentences(public)
    for event, line in zip(events, seer.sentences(events), strict=True):
        public_line = None
        if public and public[0][:2] == event[:2]:  # of some, the table learns nothing
            del public[0]
            public_line = public_lines.pop(0)
        if line is not None:
            knower = event.other if event.kind == "show" else event.seat
            yield [line, None, None] if line == public_line else [public_line, line, knower]


def _decision(game: Game, move: Move, names: Sequence[str]) -> dict[str, Any]:
    legal, weights = game.legal_actions(), move.probabilities or {}
    return {
        "seat": move.seat,
        "phase": move.phase,
        "options": [
            [game.rules.action_id(action), action_words(game, action, names), weights.get(action)]
            for action in legal
        ],
        "taken": game.rules.action_id(move.action),
        "chance": move.win_chance,
    } | {key: said for key, said in (("replies", move.replies), ("random", move.is_random)) if said}
