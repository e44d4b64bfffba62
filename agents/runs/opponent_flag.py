"""Reading the value of `--opponent`: one player or a pool of them, with or without weights."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from uno_env import UnoError
from uno_env.support.errors import quoted, real_number

from ..players.spec import PAST, SELF, STYLES, Spec, ends_in_setting

MAX_OPPONENTS, MAX_WEIGHT = 64, 10**15
_TRAINING_NAMES = (SELF, PAST, STYLES)


class Pool(NamedTuple):
    """The opponents of a run, and how often each is drawn relative to the others."""

    players: tuple[Any, ...]
    weights: list[float] | None  # None if they are drawn equally often


def read_pool(given: Any) -> Pool:
    """Return the pool that a player, a list of them, or a mapping from player to weight describes.

    A text outside a mapping may be `SPEC=WEIGHT`. A player whose weight is zero is left out.
    """
    if isinstance(given, Pool):
        return given
    if isinstance(given, Mapping):
        pairs = [(player, _weight(player, weight)) for player, weight in given.items()]
    else:
        pairs = _pairs(given if isinstance(given, list | tuple) else [given])
    if pairs and not any(weight for _, weight in pairs):
        raise UnoError("Every opponent's weight is 0. Give at least one a positive weight.")
    players = tuple(_lower_if_name(player) for player, weight in pairs if weight)
    weights = [weight for _, weight in pairs if weight]
    if not 1 <= len(players) <= MAX_OPPONENTS:
        raise UnoError(f"A pool takes 1 to {MAX_OPPONENTS} opponents, not {len(players)}.")
    return Pool(players, weights if len(set(weights)) > 1 else None)


def _pairs(entries: Sequence[Any]) -> list[tuple[Any, float]]:
    """Return each entry's player and weight. Either all entries have a weight, or none does."""
    pairs = [_split(each) if isinstance(each, str) else (each, None) for each in entries]
    bare = [player for player, weight in pairs if weight is None]
    if bare and len(bare) < len(pairs):
        raise UnoError(
            f"The opponent {quoted(bare[0])} has no weight. Give one to every opponent, as in "
            "self=0.7 and greedy=0.3, or to none."
        )
    return [(player, 1.0 if weight is None else weight) for player, weight in pairs]


def _split(text: str) -> tuple[str, float | None]:
    """Return the spec and the weight in `SPEC=WEIGHT`, or the text and None if it is a spec."""
    spec, equals, weight = (part.strip() for part in text.rpartition("="))
    # A run's folder is often named like `lr=0.1`, and a `chat:` spec may end like that.
    if not equals or ends_in_setting(text) or _names_a_file(text):
        return text, None
    if spec.lower() not in _TRAINING_NAMES:
        try:
            Spec.parse(spec).file()
        except UnoError as error:
            raise UnoError(
                f"The opponent {text} is neither a path that exists nor one SPEC=WEIGHT. {error}"
            ) from None
    return spec, _weight(spec, weight)


def _names_a_file(text: str) -> bool:
    """Whether the text, as a spec, names a folder that exists or a file."""
    spec = Spec.parse(text)
    with contextlib.suppress(UnoError):
        return spec.file() is not None
    return os.path.exists(os.path.expanduser(spec.place))


def _weight(player: object, value: Any) -> float:
    with contextlib.suppress(UnoError):
        is_tensor = getattr(value, "ndim", None) == 0
        return real_number("weight", value.item() if is_tensor else value, 0, MAX_WEIGHT)
    raise UnoError(
        f"The weight of the opponent {quoted(player)} must be a number from 0 up, such as 0.3, 30% "
        f"or 3, not {quoted(value)}."
    )


def _lower_if_name(player: Any) -> Any:
    is_name = isinstance(player, str) and player.lower() in _TRAINING_NAMES
    return player.lower() if is_name else player
