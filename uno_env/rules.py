"""`Rules`: the options of a game, with their presets and limits. A *table* is one `Rules`."""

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
    """Return the options of a preset that is small enough to solve, with the cards in `deck`.

    It opens on a number, so no card is ever put back and the game's tree is finite.
    """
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
# `to_dict` omits these options at these defaults, since stored files are matched by that dict.
_OMITTED_DEFAULTS = {"deck": None, "reshuffle": True}
# The engine and the observation hold a choice as its index in the tuple.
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
    """A frozen, validated set of options for a table. Make one with `preset`, `load` or `resolve`.

    docs/rules.md has the full rules. Invalid options raise `UnoError`.

    Attributes:
        preset_name: The preset that the options started from. It also names the colors.
        players: The number of seats, from 2 to 10.
        hand_size: The cards dealt to each seat.
        first_player: The seat that starts the first round, or `"random"`.
        swap_hands: The copies of Wild Swap Hands in the deck, from 0 to 4.
        shuffle_hands: The copies of Wild Shuffle Hands, from 0 to 4.
        played_with_too_much: The copies of Wild Played With Too Much, from 0 to 4.
        custom_cards: Up to three Customizable wild cards, each a list of up to four effects.
        opening: `"act"` lets the opening card take effect. `"number"` turns up cards until one is
            a number.
        opening_wild: On an opening Wild, `"choose"` lets the first player name the color, and
            `"reshuffle"` puts the card back.
        wild_draw_four: A bluff is a Wild Draw Four played while holding the current color.
            `"challenge"` lets the next player challenge it, `"strict"` forbids it, and `"free"`
            allows it.
        wilds_block_draw_four: Whether holding another wild card also makes it a bluff.
        two_player_reverse_skips: Whether Reverse also skips when there are two players.
        uno_call: With `"explicit"`, players decide whether to call UNO and to catch a missed call.
            With `"auto"`, everybody always calls.
        uno_penalty: The cards drawn by a player who is caught not calling.
        target_score: The score that ends a match, or None for a single round.
        max_turns: The most turns in a round. One that needs more truncates the game.
        stacking: Which draw cards may answer a draw card: `"off"`, the `"same"` kind, or `"any"`.
        draw_until_playable: Whether `draw` goes on until a card is playable.
        forced_play: Whether a player who can play without bluffing must do so.
        seven_zero: Whether a 7 swaps hands with an opponent, and a 0 passes all hands on.
        jump_in: Whether the very same colored card as the one just played may follow out of turn.
        finish_on_number: Whether a player's last card must be a number.
        scoring: With `"winner"`, the round's winner scores the other hands. With `"lowest"`, each
            scores its own hand and the lowest total wins. With `"partners"`, the even seats play
            the odd ones.
        deck: Given as card names and copies, such as `{"red-1": 2, "wild": 1}`, or None for the
            standard deck. The attribute then holds the copies of each card, by id.
        reshuffle: Whether the discards refill an empty draw pile. Otherwise the round ends when a
            card cannot be drawn, and the smallest hand wins.
    """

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
        """Make the rules of a preset.

        Args:
            name: `classic`, `classic-swap`, `classic-shuffle`, `barbie`, `tiny` or `small`.
            **options: Fields to override, such as `players=4`.

        Returns:
            The preset's rules with those changes.

        Raises:
            UnoError: If the preset or an option is unknown, or a value is invalid.
        """
        name = choose("preset", name, PRESETS)
        return cls(preset_name=name, **{**PRESETS[name], **named_settings(options, OPTIONS)})

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: Any) -> "Rules":
        """Read rules from a file.

        Args:
            path: A TOML or JSON file with any options, and a `preset`, by default `classic`.
            **options: Fields to override, which take precedence over the file's.

        Returns:
            The file's rules with those changes.

        Raises:
            UnoError: If the file cannot be read, or its rules are invalid.
        """
        settings = read_settings(path)
        try:
            return cls.resolve(settings, **options)
        except UnoError as error:
            raise UnoError(f"{path}: {error}") from None

    @classmethod
    def resolve(cls, source: "RulesLike" = "classic", /, **options: Any) -> "Rules":
        """Make rules from any of the forms in which they can be given.

        Args:
            source: A preset's name, a rule file's path, a dict like `to_dict`'s, or a `Rules`. A
                string with a file extension is taken as a path.
            **options: Fields to override, such as `players=4`.

        Returns:
            The source's rules with those changes.

        Raises:
            UnoError: If the source cannot be read, or the rules are invalid.
        """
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
        """Return the preset's name and the options as JSON values, which `resolve` reads back.

        `deck` and `reshuffle` are left out at their defaults, unless the preset sets them.
        """
        settings = {"preset": self.preset_name} | {name: getattr(self, name) for name in OPTIONS}
        settings["custom_cards"] = [[each.to_dict() for each in card] for card in self.custom_cards]
        named = {self.actions[card]: copies for card, copies in enumerate(self.deck) if copies}
        settings["deck"] = named if self.has_own_deck else None
        for name, usual in _OMITTED_DEFAULTS.items():
            if settings[name] == usual and name not in PRESETS[self.preset_name]:
                del settings[name]
        return settings

    def __str__(self) -> str:
        """Return the preset, the table size and the options that differ from the preset."""
        changes = [f"{key}={value}" for key, value in changed_options(self).items()]
        return ", ".join([self.preset_name, f"{self.players} players", *changes])

    @property
    def has_own_deck(self) -> bool:
        """Whether the option `deck` gives other cards than the standard deck's."""
        return not isinstance(self.deck, decks.StandardDeck)

    @property
    def has_partners(self) -> bool:
        """Whether the even seats play as a team against the odd seats."""
        return self.scoring == "partners"

    @property
    def teams(self) -> int:
        """The number of teams: 2 with partners, else `players`. Seat `s` is in team `s % teams`."""
        return 2 if self.has_partners else self.players

    @property
    def colors(self) -> tuple[str, ...]:
        """The names of the four colors, by id. The `barbie` preset has pink in place of red."""
        return ("pink" if self.preset_name == "barbie" else "red", "yellow", "green", "blue")

    @functools.cached_property
    def actions(self) -> tuple[str, ...]:
        """Every action's name; the index is its id. A card's id is that of playing it."""
        return action_names(self.colors)

    def card_id(self, name: str) -> int:
        """Return the id of a card, from 0 to 59.

        Args:
            name: The card as people type it: `red-5`, `R5`, `blue +2`, `Wild Draw 4`.

        Raises:
            UnoError: If no card has that name.
        """
        spelled = cards.read_card(name, self.colors) if isinstance(name, str) else None
        if spelled is None:
            raise unknown_name("card", name, self.actions[: cards.CARD_COUNT])
        return spelled.card

    def action_id(self, name: str) -> int:
        """Return the id of an action, from 0 to 78.

        Args:
            name: A card or another name in `actions`, in any letter case and with any separators.

        Raises:
            UnoError: If no action has that name, or it names both a wild card and a color.
        """
        if not isinstance(name, str):
            raise unknown_name("action", name, self.actions)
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
        """Return `deck` and the options that count its wild cards, made to agree.

        A given deck replaces the preset's cards. Options that ask for more wild cards add them.
        """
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
        """Validate the field `name`, and return its value in the standard form."""
        value = getattr(self, name)
        word = plain(value) if isinstance(value, str) else None
        is_none = value is None or word == "none"  # TOML has no null, so the word stands in for it
        if name == "preset_name":
            return choose("preset", value, PRESETS)
        if name == "custom_cards":
            return read_custom_cards(value)
        if name == "first_player":
            if word == "random":
                return word
            return whole_number('first_player, unless "random",', value, 0, self.players - 1)
        if name == "target_score" and is_none:
            return None
        if name == "stacking" and (is_none or value is False):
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
    """Return the options that differ from the preset's, apart from `players`."""
    preset = Rules.preset(rules.preset_name).to_dict()
    usual = _OMITTED_DEFAULTS | preset | {"players": rules.players}
    return {key: value for key, value in rules.to_dict().items() if value != usual[key]}


def named_settings(settings: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Return `settings` with keys spelled as in `names`. Raise if one is unknown or repeated."""
    named = {}
    for key, value in settings.items():
        name = choose("option", key, names)
        if name in named:
            raise UnoError(f"The option {name} is given twice. Remove one.")
        named[name] = value
    return named
