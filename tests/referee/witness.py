"""The observation that a seat ought to get, from its own hand, face-up cards and the notes.

Of another hand it reads only the size and the notes, and of the draw pile only the size. An engine
that agrees with it at every step can therefore leak nothing else.
"""

import math

from tests.referee.cards import SYMBOLS, color_of, is_number, is_wild, symbol_of
from uno_env.effects import ALL_EFFECTS
from uno_env.layout import FIELDS, OBSERVATION_SIZE

PHASES = ["play", "drawn", "color", "target", "uno", "catch", "challenge", "jump"]
CHOICE_CODES = {"number": 1, "reshuffle": 1, "strict": 1, "auto": 1, "same": 1, "lowest": 1}
CHOICE_CODES |= {"free": 2, "any": 2, "partners": 2}
EFFECTS = [effect.to_dict() for effect in ALL_EFFECTS]
AT = {name: field.start for name, field in FIELDS.items()}


class Witness:
    def __init__(self, table, card_ids):
        self.table, self.ids = table, card_ids
        self.color_codes = {color: code for code, color in enumerate([None, *table.colors])}
        self.blank = blank = bytearray(OBSERVATION_SIZE)
        options = table.options | {
            "custom_cards": len(table.options["custom_cards"]),
            "target_score": min(math.ceil((table.options["target_score"] or 0) / 10), 127),
        }
        for name in options.keys() - {"preset", "first_player", "max_turns", "deck", "reshuffle"}:
            value = options[name]
            blank[AT[name]] = CHOICE_CODES.get(value, 0) if isinstance(value, str) else value
        for card, effects in enumerate(table.options["custom_cards"]):
            for place, effect in enumerate(effects):
                blank[AT["custom_effects"] + 4 * card + place] = 1 + EFFECTS.index(effect)
        self.count(blank, AT["unseen"], table.deck)

    def count(self, out, start, cards, each=1):
        ids = self.ids
        for card in cards:
            out[start + ids[card]] += each

    def observation(self, viewer, to_move, phase):
        table, out = self.table, self.blank.copy()
        players = len(table.seats)
        self.count(out, AT["hand"], table.hands[viewer])
        self.count(out, AT["unseen"], table.hands[viewer] + table.discards, -1)
        self.write_table(out, viewer, to_move, phase)
        for distance in table.seats:
            self.write_seat(out, (viewer + distance) % players, distance)
        for side, step in enumerate((1, -1)):
            self.write_neighbor(out, viewer, (viewer + step) % players, side)
        for row, distance in enumerate(range(2, players - 1)):
            start = AT["known_far"] + 6 * row
            for card in table.hands[(viewer + distance) % players].shown.get(viewer, ()):
                out[start + (5 if is_wild(card) else table.colors.index(color_of(card)))] += 1
                out[start + 4] += not (is_wild(card) or is_number(card))
            out[start : start + 6] = [min(count, 32) for count in out[start : start + 6]]
        return out

    def write_table(self, out, viewer, to_move, phase):
        table, top = self.table, self.table.top
        kind = 13 + self.ids[top] - 52 if is_wild(top) else SYMBOLS.index(symbol_of(top))
        out[AT["top"] + kind] = 1
        if table.color:
            out[AT["color"] + table.colors.index(table.color)] = 1
        if phase != "over":
            is_secret = viewer != to_move and phase in ("drawn", "jump")
            out[AT["phase"] + PHASES.index("play" if is_secret else phase)] = 1
        out[AT["previous_color"]] = self.color_codes[table.previous_color]
        out[AT["counterclockwise"]] = table.direction == -1
        out[AT["pending_draw"]] = min(table.penalty, 32)
        out[AT["draw_pile"]] = len(table.pile)
        if table.last_player is not None:
            out[AT["last_player"]] = 1 + (table.last_player - viewer) % len(table.seats)
        if phase == "catch":
            out[AT["silent_seat"]] = 1 + (table.silent - viewer) % len(table.seats)

    def write_seat(self, out, seat, distance):
        table, hand, codes = self.table, self.table.hands[seat], self.color_codes
        out[AT["hand_sizes"] + distance] = len(hand)
        if target := table.options["target_score"]:
            out[AT["scores"] + distance] = min(100 * table.scores[seat] // target, 127)
        out[AT["draw_streaks"] + distance] = min(hand.draw_streak, 15)
        out[AT["named_colors"] + distance] = codes[hand.named_color]
        out[AT["played_colors"] + distance] = codes[hand.played_color]
        out[AT["left_colors"] + distance] = codes[hand.left_color]
        for trait, count in hand.lacks.items():
            if trait in codes:
                out[AT["lacks_color"] + 4 * distance + codes[trait] - 1] = count

    def write_neighbor(self, out, viewer, seat, side):
        hand, codes = self.table.hands[seat], self.color_codes
        for trait, count in hand.lacks.items():
            if trait not in codes:
                out[AT["lacks_rank"] + 13 * side + SYMBOLS.index(trait)] = count
        for color, count in hand.plays.items():
            out[AT["plays_by_color"] + 4 * side + codes[color] - 1] = min(count, 15)
        for deed, count in self.table.records[seat].items():
            place = ("exposed", "challenge", "accept").index(deed)
            out[AT["reputation"] + 3 * side + place] = min(count, 15)
        self.count(out, AT["known"] + 60 * side, hand.shown.get(viewer, ()))
