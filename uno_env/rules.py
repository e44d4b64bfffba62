"""The options of a table, with their presets and limits."""

import dataclasses
import functools
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from . import cards, decks
from .actions import action_names
from .effects import Effect, read_custom_cards
from .support.errors import UnoError, choose, plain, quoted, unknown_name, whole_number
from .support.settings_file import read_settings


def _small_table(deck: str) -> dict[str, Any]:
    """Opening on a number, no card is ever put back, so the game's tree is finite."""
    options = {"hand_size": 2, "opening": "number", "uno_call": "auto", "reshuffle": False}
    return options | {"deck": Counter(deck.split())}


PRESETS: dict[str, dict[str, Any]] = {
    "classic": {},
    "classic-swap": {"swap_hands": 1, "custom_cards": ((), (), ())},
    "classic-shuffle": {"shuffle_hands": 1, "custom_cards": ((), (), ())},
    "barbie": {"played_with_too_much": 4, "opening": "number", "wilds_block_draw_four": True},
    "tiny": _small_table("R0 R1 R1 Y0 Y2 Y2 wild"),
    "small": _small_table("R0 R1 R2 Y0 Y1 Y2 wild wild-draw-four"),
}
FULL_PRESETS = tuple(name for name, options in PRESETS.items() if "deck" not in options)
# `to_dict` leaves these out where they change nothing, since stored files are known by that dict.
_SELDOM_STORED = {"deck": None, "reshuffle": True}
# The engine and the observation hold a choice as its place in the tuple.
CHOICES = {
    "opening": ("act", "number"),
    "opening_wild": ("choose", "reshuffle"),
    "wild_draw_four": ("challenge", "strict", "free"),
    "uno_call": ("explicit", "auto"),
    "stacking": ("off", "same", "any"),
    "scoring": ("winner", "lowest", "partners"),
}
CARDS_LEFT_AFTER_DEAL = 20
MAX_SCORE = 1_000_000_000
RANGES = {
    "players": (2, cards.MAX_PLAYERS),
    "hand_size": (1, (cards.MAX_DECK - CARDS_LEFT_AFTER_DEAL) // 2),
    "swap_hands": (0, cards.MAX_COPIES),
    "shuffle_hands": (0, cards.MAX_COPIES),
    "played_with_too_much": (0, cards.MAX_COPIES),
    "uno_penalty": (0, 100),
    "target_score": (1, MAX_SCORE),
    "max_turns": (1, 1_000_000_000),
}


@dataclass(frozen=True, kw_only=True)
class Rules:
    """A frozen, validated set of options. Make one with `preset`, `load` or `resolve`."""

    preset_name: str = "classic"
    players: int = 2
    hand_size: int = 7
    first_player: int | Literal["random"] = 0
    swap_hands: int = 0
    shuffle_hands: int = 0
    played_with_too_much: int = 0
    custom_cards: tuple[tuple[Effect, ...], ...] = ()
    opening: str = "act"
    opening_wild: str = "choose"
    wild_draw_four: str = "challenge"
    wilds_block_draw_four: bool = False
    two_player_reverse_skips: bool = True
    uno_call: str = "explicit"
    uno_penalty: int = 2
    target_score: int | None = None
    max_turns: int = 5000
    stacking: str = "off"
    draw_until_playable: bool = False
    forced_play: bool = False
    seven_zero: bool = False
    jump_in: bool = False
    finish_on_number: bool = False
    scoring: str = "winner"
    # Given as a table of card names and copies. It then holds the copies of each card, by id.
    deck: tuple[int, ...] = decks.StandardDeck()
    reshuffle: bool = True

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if field.name != "deck":
                object.__setattr__(self, field.name, self._checked(field.name))
        for name, value in self._deck_and_its_options().items():
            object.__setattr__(self, name, value)
        if self.has_partners and (self.players < 4 or self.players % 2):
            raise UnoError(f"Partners need 4, 6, 8 or 10 players, not {self.players}. Set players.")
        most = (sum(self.deck) - CARDS_LEFT_AFTER_DEAL) // self.players
        if self.has_own_deck:
            self._check_own_deck()
        elif self.hand_size > most:
            raise UnoError(
                f"The deal must leave {CARDS_LEFT_AFTER_DEAL} of the {sum(self.deck)} cards, so "
                f"with {self.players} players hand_size is at most {most}, not {self.hand_size}."
            )

    @classmethod
    def preset(cls, name: str = "classic", **options: Any) -> "Rules":
        name = choose("preset", name, PRESETS)
        return cls(preset_name=name, **{**PRESETS[name], **named_settings(options, OPTIONS)})

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: Any) -> "Rules":
        """Read a TOML or JSON file with the key `preset` and any options."""
        settings = read_settings(path)
        try:
            return cls.resolve(settings, **options)
        except UnoError as error:
            raise UnoError(f"{path}: {error}") from None

    @classmethod
    def resolve(cls, source: "RulesLike" = "classic", /, **options: Any) -> "Rules":
        """Rules from a preset's name, a file, a dict like `to_dict`'s or a `Rules`."""
        options = named_settings(options, OPTIONS)
        if isinstance(source, Rules):
            return dataclasses.replace(source, **options) if options else source
        if isinstance(source, Mapping):
            settings = named_settings(source, ("preset", *OPTIONS)) | options
            return cls.preset(settings.pop("preset", "classic"), **settings)
        if isinstance(source, os.PathLike) or (isinstance(source, str) and Path(source).suffix):
            return cls.load(source, **options)
        return cls.preset(source, **options)

    def to_dict(self) -> dict[str, Any]:
        """The preset and every option, as plain JSON values."""
        settings = {"preset": self.preset_name} | {name: getattr(self, name) for name in OPTIONS}
        settings["custom_cards"] = [[each.to_dict() for each in card] for card in self.custom_cards]
        named = {self.actions[card]: copies for card, copies in enumerate(self.deck) if copies}
        settings["deck"] = named if self.has_own_deck else None
        for name, usual in _SELDOM_STORED.items():
            if settings[name] == usual and name not in PRESETS[self.preset_name]:
                del settings[name]
        return settings

    def __str__(self) -> str:
        """The preset, the table size and the options that differ from the preset."""
        changes = [f"{key}={value}" for key, value in changed_options(self).items()]
        return ", ".join([self.preset_name, f"{self.players} players", *changes])

    @property
    def has_own_deck(self) -> bool:
        return not isinstance(self.deck, decks.StandardDeck)

    @property
    def has_partners(self) -> bool:
        return self.scoring == "partners"

    @property
    def teams(self) -> int:
        """Seat `s` is in team `s % teams`. Without partners, each seat is its own."""
        return 2 if self.has_partners else self.players

    @property
    def colors(self) -> tuple[str, ...]:
        return ("pink" if self.preset_name == "barbie" else "red", "yellow", "green", "blue")

    @functools.cached_property
    def actions(self) -> tuple[str, ...]:
        """Every action's name; the index is its id. A card's id is that of playing it."""
        return action_names(self.colors)

    def card_id(self, name: str) -> int:
        """The id of a card named as people type it: `red-5`, `R5`, `blue +2`, `Wild Draw 4`."""
        spelled = cards.read_card(name, self.colors) if isinstance(name, str) else None
        if spelled is None:
            raise unknown_name("card", name, self.actions[: cards.CARD_COUNT])
        return spelled.card

    def action_id(self, name: str) -> int:
        """The id of an action, in any letter case and with any separators."""
        if name in self.actions:
            return self.actions.index(name)
        if spelled := cards.read_card(name, self.colors):
            if spelled.named_color:
                raise UnoError(
                    f"{quoted(name)} is two decisions: play {self.actions[spelled.card]}, and "
                    f"then color:{spelled.named_color}."
                )
            return spelled.card
        others = enumerate(self.actions[cards.CARD_COUNT :], start=cards.CARD_COUNT)
        ids = {plain(each): action for action, each in others}
        # The minus in `target:-1` is no separator.
        if plain(name) not in ids or "target:-" in name.lower():
            raise unknown_name("action", name, self.actions)
        return ids[plain(name)]

    def _deck_and_its_options(self) -> dict[str, Any]:
        """An own deck replaces the preset's cards. Options that ask for others still add theirs."""
        options = {name: getattr(self, name) for name in decks.COUNTED_WILDS}
        custom, deck = self.custom_cards, decks.read_deck(self.deck, self.card_id)
        if deck is not None:
            for name, card in decks.COUNTED_WILDS.items():
                is_asked = options[name] not in (0, PRESETS[self.preset_name].get(name))
                if is_asked and deck[card] not in (0, options[name]):
                    raise UnoError(f"{name} and the deck give different copies. Leave out one.")
                options[name] = deck[card] = options[name] if is_asked else deck[card]
            for card, effects in enumerate(custom, cards.FIRST_CUSTOM):
                deck[card] = deck[card] or int(bool(effects))
            count = len(np.trim_zeros(deck[cards.FIRST_CUSTOM :], "b"))
            custom = (*custom, *[()] * count)[:count]
        standard = decks.standard_deck(list(options.values()), len(custom))
        own = standard if deck is None or tuple(deck) == standard else tuple(deck)
        return options | {"custom_cards": custom, "deck": own}

    def _check_own_deck(self) -> None:
        deck, dealt = self.deck, self.players * self.hand_size
        if sum(deck) > cards.MAX_DECK:
            raise UnoError(f"A deck has at most {cards.MAX_DECK} cards, not {sum(deck)}.")
        if not decks.colors_in(deck):
            raise UnoError("The deck has no color that could be named. Add a colored card.")
        if (opening := decks.opening_cards(deck, self.opening, self.opening_wild)) <= dealt:
            raise UnoError(
                f"The deal takes {dealt} cards, and only {opening} of the deck's {sum(deck)} may "
                "open a round, so none might be left. Add cards, or lower players or hand_size."
            )
        may_open_with_draw = self.opening == "act" and any(deck[cards.DRAW_TWO :: cards.RANK_COUNT])
        if may_open_with_draw and not self.reshuffle and sum(deck) < dealt + 3:
            raise UnoError(
                "An opening Draw Two could end the round before anyone moves. Add cards, or set "
                'opening="number".'
            )
        if self.target_score and not np.dot(deck, cards.POINTS):
            raise UnoError("No card of the deck scores, so the match could not end. Add one.")

    def _checked(self, name: str) -> object:
        value = getattr(self, name)
        word = plain(value) if isinstance(value, str) else value
        if name == "preset_name":
            return choose("preset", value, PRESETS)
        if name == "custom_cards":
            return read_custom_cards(value)
        if name == "first_player":
            if word == "random":
                return word
            return whole_number('first_player, unless "random",', value, 0, self.players - 1)
        # TOML has no null, so the word stands in for it.
        if name == "target_score" and word in (None, "none"):
            return None
        if name == "stacking" and (word is False or word in (None, "none")):
            return "off"
        if name in CHOICES:
            return choose(f"value of {name}", value, CHOICES[name])
        if name in RANGES:
            return whole_number(name, value, *RANGES[name])
        if not isinstance(value, bool | np.bool_):
            raise UnoError(f"{name} must be true or false, not {quoted(value)}.")
        return bool(value)


RulesLike: TypeAlias = Rules | str | os.PathLike[str] | Mapping[str, Any]
OPTIONS = tuple(field.name for field in dataclasses.fields(Rules))[1:]


def changed_options(rules: Rules) -> dict[str, Any]:
    """Those that differ from the preset's, apart from `players`."""
    usual = _SELDOM_STORED | Rules.preset(rules.preset_name).to_dict() | {"players": rules.players}
    return {key: value for key, value in rules.to_dict().items() if value != usual[key]}


def named_settings(settings: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """The settings under the proper spelling of their keys, each of which must be in `names`."""
    named = {}
    for key, value in settings.items():
        name = choose("option", key, names)
        if name in named:
            raise UnoError(f"The option {name} is given twice. Remove one.")
        named[name] = value
    return named
