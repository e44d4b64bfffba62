"""Converting `Rules` to the integer codes that a game's record holds."""

import functools
import math

import numpy as np

from .. import layout
from ..cards import CARD_COUNT
from ..decks import colors_in
from ..effects import ALL_EFFECTS, EFFECT_FIELDS, WHO
from ..rules import CHOICES, OPTIONS, Rules
from ..support.arrays import Array
from .records import as_records, new_memory
from .state import CARD_ROW, NOBODY, STATE

OPEN_ON_NUMBER = CHOICES["opening"].index("number")
RESHUFFLE_OPENING_WILD = CHOICES["opening_wild"].index("reshuffle")
CHALLENGE_ALLOWED = CHOICES["wild_draw_four"].index("challenge")
BLUFFS_MASKED = CHOICES["wild_draw_four"].index("strict")
AUTOMATIC_CALLS = CHOICES["uno_call"].index("auto")
NO_STACKING = CHOICES["stacking"].index("off")
STACK_ANY = CHOICES["stacking"].index("any")
LOWEST_WINS = CHOICES["scoring"].index("lowest")
PARTNERS = CHOICES["scoring"].index("partners")

_EFFECT_CODES = {name: code for code, name in enumerate(EFFECT_FIELDS, start=1)}
EFFECT_DRAW = _EFFECT_CODES["draw"]
EFFECT_SKIP = _EFFECT_CODES["skip"]
EFFECT_REVERSE = _EFFECT_CODES["reverse"]
EFFECT_REVEAL = _EFFECT_CODES["reveal"]
EFFECT_REPLACE_COLOR = _EFFECT_CODES["replace-color"]
EFFECT_ROTATE_HANDS = _EFFECT_CODES["rotate-hands"]
WHO_NEXT, WHO_OTHERS, WHO_CHOSEN, WHO_FEWEST, WHO_MOST = range(1, len(WHO) + 1)


@functools.lru_cache(maxsize=256)
def blank_record(rules: Rules) -> Array:
    """Return the read-only bytes of a record that holds the rules and no game yet."""
    codes = {name: getattr(rules, name) for name in OPTIONS}
    codes |= {name: words.index(codes[name]) for name, words in CHOICES.items()}
    codes["first_player"] = NOBODY if rules.first_player == "random" else rules.first_player
    codes["target_score"] = rules.target_score or 0
    codes["custom_cards"] = len(rules.custom_cards)
    codes["deck"] = np.pad(rules.deck, (0, CARD_ROW - CARD_COUNT))

    memory = new_memory(1, rules.players)
    record = as_records(memory)[0]
    record["seat_capacity"] = rules.players
    observed = np.zeros(layout.OBSERVATION_SIZE, np.int8)
    tens = math.ceil(codes["target_score"] / layout.TARGET_SCORE_STEP)
    observed_codes = codes | {"target_score": min(tens, layout.MAX_ENTRY)}
    for name in OPTIONS:
        if name in (STATE.names or ()):
            record[name] = codes[name]
        if name in layout.FIELDS:
            observed[layout.FIELDS[name].start] = observed_codes[name]

    effect_codes = observed[layout.CUSTOM_EFFECTS :].reshape(record["effect_kinds"].shape)
    for card, effects in enumerate(rules.custom_cards):
        for index, effect in enumerate(effects):
            record["effect_kinds"][card, index] = _EFFECT_CODES[effect.effect]
            record["effect_who"][card, index] = WHO.index(effect.who) + 1 if effect.who else 0
            record["effect_counts"][card, index] = effect.count or 0
            effect_codes[card, index] = ALL_EFFECTS.index(effect) + 1

    record["observed_options"] = observed[layout.FIRST_OPTION :]
    record["colors"] = sum(1 << color for color in colors_in(rules.deck))
    row: Array = memory[0]
    row.flags.writeable = False
    return row
