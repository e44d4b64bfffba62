"""Advice and reviews as JSON, for `--json`. docs/coach.md describes the form."""

from collections.abc import Mapping, Sequence
from typing import Any

from uno_env import Game, layout

from ..records.record import Record, replayed
from .advice import Advice
from .grades import MeanLoss
from .next_hand import Belief
from .review import Verdict

# Keys may be added within a format. One that goes, or changes its meaning, makes a new format.
FORMAT = 1
_DIGITS = 6


def advice_document(game: Game, advice: Advice, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the advice on a game's decision. `settings` has the coach, its deals and the seed."""
    content = {
        "rules": game.rules.to_dict(),
        "phase": game.phase,
        "moves": [move._asdict() for move in advice.ranking],
        "advised": advice.advised,
        "words": advice.words,
        "reason": advice.reason,
        "caveat": advice.caveat,
        "bluff": advice.bluff,
        "belief": _belief(advice.belief),
    }
    return _document("advice", settings, content)


def review_document(
    records: Sequence[Record],
    reviews: Sequence[Mapping[int, Verdict]],
    first_number: int,
    losses: Sequence[MeanLoss],
    settings: Mapping[str, Any],
) -> dict[str, Any]:
    """Return the reviews of games that are numbered from `first_number`, with the mean losses."""
    games = [
        {
            "number": number,
            "rules": record.rules.to_dict(),
            "seed": record.seed,
            "players": record.players,
            "decisions": [
                _decision(game, step, record.moves[step].action, review[step])
                for step, game in enumerate(replayed(record))
                if step in review
            ],
        }
        for number, (record, review) in enumerate(zip(records, reviews, strict=True), first_number)
    ]
    return _document("review", settings, {"players": [e._asdict() for e in losses], "games": games})


def _decision(game: Game, step: int, action: str, verdict: Verdict) -> dict[str, Any]:
    return {
        "step": step,
        "round": game.rounds + 1,
        "seat": game.to_move,
        "phase": game.phase,
        "action": action,
        "chances": verdict.chances,
        "loss": verdict.loss,
        "mark": verdict.mark and verdict.mark._asdict(),
        "note": verdict.note,
        "belief": _belief(verdict.belief)
        | {"truth": _by_group(verdict.belief, verdict.belief.truth(game))},
    }


def _belief(belief: Belief) -> dict[str, Any]:
    return {
        "seat": belief.seat,
        "chances": _by_group(belief, belief.chances),
        "cards": _by_group(belief, belief.cards),
    }


def _by_group(belief: Belief, figures: Sequence[float]) -> dict[str, float]:
    return dict(zip(belief.groups, figures, strict=True))


def _document(kind: str, settings: Mapping[str, Any], content: Mapping[str, Any]) -> dict[str, Any]:
    stamp = {"format": FORMAT, "environment_version": layout.VERSION, "kind": kind}
    return {key: _rounded(value) for key, value in {**stamp, **settings, **content}.items()}


def _rounded(value: Any) -> Any:
    """Return a JSON value with its fractions rounded, since their last digits are noise."""
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_rounded, value)]
    return round(value, _DIGITS) if isinstance(value, float) else value
