"""The effects that a Customizable wild card can have (rule 15 in docs/rules.md)."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from .cards import MAX_CUSTOM_CARDS
from .support.errors import UnoError, choose, quoted, whole_number

EFFECT_FIELDS = {
    "draw": ("who", "count"),
    "skip": (),
    "reverse": (),
    "reveal": ("who",),
    "replace-color": ("who",),
    "rotate-hands": (),
}
WHO = ("next", "others", "chosen", "fewest", "most")
MAX_EFFECTS = 4
MAX_DRAW = 10


@dataclass(frozen=True)
class Effect:
    """One effect of a Customizable card. `EFFECT_FIELDS` says which take `who` and `count`."""

    effect: str
    who: str | None = None
    count: int | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the effect as a rule file writes it, without its unused fields."""
        return {key: value for key, value in asdict(self).items() if value is not None}


# An effect's index here, plus one, is its code in the observation.
ALL_EFFECTS = tuple(
    Effect(effect, who, count)
    for effect, fields in EFFECT_FIELDS.items()
    for who in (WHO if "who" in fields else [None])
    for count in (range(1, MAX_DRAW + 1) if "count" in fields else [None])
)


def read_custom_cards(cards: object) -> tuple[tuple[Effect, ...], ...]:
    """Validate the option `custom_cards`, and return each card's effects."""
    if not isinstance(cards, list | tuple) or not all(isinstance(c, list | tuple) for c in cards):
        raise UnoError(
            "custom_cards must be a list of cards, each a list of effects, as in "
            f'[[{{effect = "skip"}}], []], not {quoted(cards)}.'
        )
    if len(cards) > MAX_CUSTOM_CARDS:
        raise UnoError(f"custom_cards holds at most {MAX_CUSTOM_CARDS} cards, not {len(cards)}.")
    for card in cards:
        if len(card) > MAX_EFFECTS:
            raise UnoError(f"A custom card holds at most {MAX_EFFECTS} effects, not {len(card)}.")
    return tuple(tuple(_read_effect(effect) for effect in card) for card in cards)


def _read_effect(written: object) -> Effect:
    if isinstance(written, Effect):
        written = written.to_dict()
    if not isinstance(written, Mapping):
        raise UnoError(
            f'Write an effect as a table like {{effect = "skip"}}, not {quoted(written)}.'
        )
    given = {choose("effect field", k, ("effect", "who", "count")): v for k, v in written.items()}
    if len(given) < len(written):
        raise UnoError(f"The effect {quoted(written)} gives a field twice. Remove one.")
    if "effect" not in given:
        raise UnoError(f"An effect needs the field 'effect', one of: {', '.join(EFFECT_FIELDS)}.")
    effect = choose("effect", given.pop("effect"), EFFECT_FIELDS)
    fields = EFFECT_FIELDS[effect]
    if set(given) != set(fields):
        wanted = " and ".join(fields) or "no other field"
        raise UnoError(
            f"The effect {effect!r} takes {wanted}; it has {' and '.join(given) or 'none'}."
        )
    return Effect(
        effect,
        choose("value of who", given["who"], WHO) if "who" in given else None,
        whole_number("count", given["count"], 1, MAX_DRAW) if "count" in given else None,
    )
