"""A table's rules and its players in words, for people who know UNO but not our options."""

from typing import Any

from uno_env import Rules
from uno_env.rules import changed_options
from uno_env.text.words import counted

from ..players.spec import CHAMPION, CHAMPION_2, split_prefixes

_PRESETS = {
    "classic": "Classic UNO",
    "classic-swap": "UNO with Swap Hands",
    "classic-shuffle": "UNO with Shuffle Hands",
    "barbie": "Barbie UNO",
    "tiny": "A tiny deck",
    "small": "A small deck",
}
# For each option, a template for its value, or the words for each of its values.
_OPTIONS: dict[str, str | dict[Any, str]] = {
    "hand_size": "hands of {}",
    "first_player": "seat {} starts",
    "swap_hands": "{} Wild Swap Hands",
    "shuffle_hands": "{} Wild Shuffle Hands",
    "played_with_too_much": "{} Wild Played With Too Much",
    "opening": {"act": "the opening card takes effect", "number": "a number opens"},
    "opening_wild": {"choose": "a Wild may open", "reshuffle": "no Wild opens"},
    "wild_draw_four": {
        "challenge": "a Wild Draw Four may be challenged",
        "strict": "no bluffing",
        "free": "a Wild Draw Four at any time",
    },
    "wilds_block_draw_four": {
        True: "another wild card makes a bluff",
        False: "only the color makes a bluff",
    },
    "two_player_reverse_skips": {True: "Reverse skips for two", False: "Reverse never skips"},
    "uno_call": {"explicit": "UNO must be called", "auto": "UNO is called for you"},
    "uno_penalty": "a missed call draws {}",
    "max_turns": "at most {:,} turns",
    "stacking": {"same": "like draw cards stack", "any": "all draw cards stack"},
    "draw_until_playable": "draw until a card fits",
    "forced_play": "a card that fits must be played",
    "seven_zero": "7 swaps and 0 passes hands",
    "jump_in": "jumping in",
    "finish_on_number": "go out on a number",
    "scoring": {"lowest": "the lowest score wins", "partners": "partners"},
    "reshuffle": {True: "discards are reshuffled", False: "no reshuffling"},
}
_STYLES = {
    "random": "makes any legal move",
    "casual": "plays any card that fits",
    "saver": "saves its wild cards",
    "greedy": "follows rules of thumb",
    CHAMPION: "a strong trained network",
    CHAMPION_2: "a stronger network with a memory",
    f"search:{CHAMPION_2}": "looks ahead, so is slower",
}
_PREFIXES = {"search": "with search", "sample": "sampling its moves", "argmax": "without sampling"}


def rules_words(rules: Rules) -> str:
    """Describe a whole table, as in "Classic UNO, jumping in · 4 players · a match to 500"."""
    length = f"a match to {rules.target_score:,}" if rules.target_score else "one round"
    return f"{variant_words(rules)} · {rules.players} players · {length}"


def variant_words(rules: Rules) -> str:
    """Describe the preset and its changes, but for the number of players and the target score."""
    changes = [each for each in changed_options(rules) if each != "target_score"]
    return ", ".join([_PRESETS[rules.preset_name], *(_option_words(rules, e) for e in changes)])


def player_words(label: str) -> str:
    """Spell out a label's prefixes: `search:greedy` gives "greedy with search"."""
    prefixes, name = split_prefixes(label)
    words = [_PREFIXES[each.partition("@")[0].lower()] for each in prefixes.split(":")[:-1]]
    return " ".join([name, *reversed(words)])


def style_words(spec: str) -> str | None:
    """Say how a built-in player plays, or return None for any other."""
    return _STYLES.get(spec.lower())


def _option_words(rules: Rules, option: str) -> str:
    value = getattr(rules, option)
    if option == "deck":
        return f"a deck of {counted(sum(value), 'card')}"
    if option == "custom_cards":
        return counted(len(value), "Customizable card")
    if value == "random":
        return "a random seat starts"
    words = _OPTIONS[option]
    return words.format(value) if isinstance(words, str) else words[value]
