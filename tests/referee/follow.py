"""Playing one game on the engine and the referee side by side, and comparing every step."""

import random
import re
from collections import Counter

import numpy as np

from tests.referee import mixes
from tests.referee.referee import Referee
from tests.referee.witness import Witness
from uno_env import Event, Game, layout, parse_action
from uno_env.text.prompt import describe

# The engine's record has a row of this many counts for each seat.
ROW = 64
PROMPT_EVERY = 101


class Follower:
    def __init__(self, rules, seed):
        self.game = Game(rules, seed)
        self.referee = Referee(rules.to_dict(), seed)
        self.ids = {name: action for action, name in enumerate(rules.actions)}
        self.witness = Witness(self.referee, self.ids)
        self.highs = layout.FIELDS.highs_with(rules.has_partners).view(np.uint32)
        self.decisions = self.referee.game()
        self.seat, self.phase, self.actions = next(self.decisions)
        # These are live views of the engine's record.
        self.hands, self.pile = self.game._field("seats")["hand"], self.game._field("pile")
        self.undiscarded, self.deck = self.game._field("undiscarded"), bytes(rules.deck)
        self.numbers = self.game._records[["top", "direction", "pending_draw", "pile_size"]]

    def step(self, action, pay_points):
        rounds = self.referee.rounds
        rewards = self.game._step(action, pay_points)
        try:
            self.seat, self.phase, self.actions = self.decisions.send(action)
        except StopIteration:
            self.seat, self.phase, self.actions = None, "over", []
        if self.referee.rounds > rounds:
            self.check_round(rewards, pay_points)
        else:
            assert rewards is None

    def check(self, viewer, in_full=True):
        self.check_decision()
        self.check_cards()
        self.check_observation(viewer, in_full)
        assert self.game.history(viewer) == self.referee.histories[viewer]

    def check_prompt(self, viewer):
        """It is what the witness's observation and the referee's history alone come to."""
        rules, legal = self.game.rules, self.actions if viewer == self.seat else []
        seen = np.frombuffer(self.witness.observation(viewer, self.seat, self.phase), np.uint8)
        history = [Event(*each) for each in self.referee.histories[viewer]]
        prompt = describe(
            rules, seen * layout.UNITS, np.isin(rules.actions, legal), history, viewer
        )
        assert self.game.describe(viewer) == prompt
        moves = re.findall(r"\n- (.*)", prompt.rpartition("Your hand: ")[2])
        assert [parse_action(f"Answer: {move}", legal, rules) for move in moves] == legal

    def check_decision(self):
        game, referee = self.game, self.referee
        self.actions = sorted(self.actions, key=self.ids.get)
        assert (game.phase, game.legal_actions()) == (self.phase, self.actions)
        if self.phase == "over":
            assert (game.winner, game.truncated) == (referee.winner, referee.winner is None)
            assert (game.scores, game.rounds) == (referee.scores, referee.rounds)
        else:
            assert game.to_move == self.seat
            assert self.actions
        assert game.color == referee.color
        top = self.ids[referee.top]
        assert self.numbers.item() == (top, referee.direction, referee.penalty, len(referee.pile))

    def check_cards(self):
        referee, ids = self.referee, self.ids
        pile = bytes(map(ids.get, referee.pile))
        assert self.pile.tobytes()[: len(pile)] == pile
        hands, left = bytearray(self.hands.size), bytearray(self.undiscarded)
        for seat, hand in enumerate(referee.hands):
            self.witness.count(hands, seat * ROW, hand)
        assert self.hands.tobytes() == hands
        self.witness.count(left, 0, referee.discards)
        assert left.startswith(self.deck)
        held = sum(map(len, referee.hands))
        assert held + len(referee.pile) + len(referee.discards) == len(referee.deck)

    def check_observation(self, viewer, in_full):
        observation, mask = self.game.observe(viewer)
        if in_full:
            numbers = self.witness.observation(viewer, self.seat, self.phase)
            expected = np.frombuffer(numbers, np.uint8) * layout.UNITS
            assert observation.tobytes() == expected.tobytes(), differences(observation, expected)
        # Read as unsigned integers, floats keep their order, and negative ones are the largest.
        assert True not in (observation.view(np.uint32) > self.highs).tobytes()
        legal = bytearray(len(self.ids))
        self.witness.count(legal, 0, self.actions if viewer == self.seat else ())
        assert mask.tobytes() == legal

    def check_round(self, rewards, pay_points):
        referee = self.referee
        assert (self.game.scores, self.game.rounds) == (referee.scores, referee.rounds)
        size = len(referee.team(0))
        expected = [points / (100 * size) if pay_points else 0 for points in referee.round_points]
        if not pay_points and referee.winner is not None:
            loss = -1 if size > 1 else -1 / (len(expected) - 1)
            expected = [1 if e in referee.team(referee.winner) else loss for e in referee.seats]
            assert self.game.winners == referee.team(referee.winner)
        assert rewards == expected
        assert abs(sum(rewards)) < 1e-9


def differences(observation, expected):
    pairs = {
        name: (observation[field.start : field.stop], expected[field.start : field.stop])
        for name, field in layout.FIELDS.items()
    }
    return {name: pair for name, pair in pairs.items() if not np.array_equal(*pair)}


def follow(number, rules=None, habits=None, witness_every=1):
    """Check the game that `number` stands for. Counts its decisions and the corners it reached.

    Working out a whole observation is the slowest check, so it may be left to every nth decision.
    """
    rng = random.Random(number)
    rules = rules or mixes.random_rules(rng)
    habits = habits or mixes.random_habits(rng, rules.players)
    follower, pay_points = Follower(rules, number), rng.random() < 0.5
    referee, seen = follower.referee, Counter()
    try:
        while follower.phase != "over":
            viewer = follower.seat if rng.random() < 0.5 else rng.choice(referee.seats)
            follower.check(viewer, in_full=seen["decisions"] % witness_every == 0)
            if (number + seen["decisions"]) % PROMPT_EVERY == 0:
                follower.check_prompt(viewer)
            seen[follower.phase] += 1
            if not referee.pile:
                seen["empty draw pile" if referee.discards[1:] else "both piles empty"] += 1
            action = mixes.choose(rng, habits[follower.seat], follower.phase, follower.actions)
            seen["decisions"] += 1
            follower.step(action, pay_points)
        for seat in referee.seats:
            follower.check(seat)
    except AssertionError as error:
        error.add_note(f"Game {number} ({rules}), after {seen['decisions']} decisions.")
        raise
    seen["truncated" if referee.winner is None else "won"] += 1
    seen["rounds"] = referee.rounds
    seen.update({f"told {event[0]}" for event in referee.histories[0]})
    return seen
