"""What lies behind a Wild Draw Four, by Bayes's rule from how the coach would have played.

The seat's observation is wound back to just before the card. Hands are dealt there, the engine
plays the card again, and each deal is weighed by the coach's chance of the card and its color.
As far as the coach takes its opponent for a scripted style, that style plays in its place.
"""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np

from uno_env import Event, Game, GameBatch, Policy, actions, determinize, events, layout
from uno_env.cards import RANK_COUNT, WILD, WILD_DRAW_FOUR
from uno_env.observations import compact_observations
from uno_env.seating import Seating
from uno_env.support.arrays import Array

from ..players.chances import stated_chances
from ..players.protocols import HasActionChances
from ..players.styles import Impressions, play_by_habit

GAMES_AT_ONCE = 4096
# Few hands would have played the card, so many are weighed for each that is played out.
_HANDS_PER_DEAL, _MOST_HANDS = 20, 40_000
# No move is ruled out, since it was made.
_LEAST_CHANCE = 1e-4
_LAID = ("turn-up", "play", "jump", "stack")


class DrawFour:
    """Seats count clockwise from the one that is to answer it."""

    def __init__(self, game: Game, under: str, since: list[Event]):
        """`since` begins with its play."""
        rules, played = game.rules, since[0]
        assert played.seat is not None
        self._rules, self._attacker = rules, (played.seat - game.to_move) % rules.players
        kinds = {event.kind for event in since}
        # Each phase's move on the way to the answer, in the order of `actions.PHASES`.
        self._moves = np.full(actions.PHASE_OVER, actions.PASS)
        self._moves[actions.PHASE_PLAY] = WILD_DRAW_FOUR
        self._moves[actions.PHASE_COLOR] = rules.action_id(f"color:{game.color}")
        self._moves[actions.PHASE_UNO] = actions.PASS if "silent" in kinds else actions.UNO
        self._moves[actions.PHASE_CATCH] = actions.CATCH if "catch" in kinds else actions.PASS
        caught_with = sum(event.number for event in since if event.kind == "penalty")
        self._before = compact_observations(game.observe(game.to_move)[0])
        self._wind_back(rules.card_id(under), caught_with)

    @classmethod
    def faced_in(cls, game: Game) -> "DrawFour | None":
        """If the seat to move may challenge, and the card is no answer, which is never a bluff."""
        if "challenge" not in game.legal_actions():
            return None
        history = game.history(game.to_move)
        *_, under, last = (at for at, event in enumerate(history) if event.kind in _LAID)
        if history[last].kind != "play":
            return None
        return cls(game, history[under].cards[0], history[last:])

    def likely_deals(
        self,
        policy: Policy,
        rng: np.random.Generator,
        deals: int,
        impressions: Impressions | None = None,
    ) -> tuple[Array, Array, float]:
        """Seeds for `deal`, how often each was drawn, and the chance of a bluff."""
        seeds = rng.integers(2**63, size=min(deals * _HANDS_PER_DEAL, _MOST_HANDS))
        weighed, verdicts = [], []
        for part in np.split(seeds, range(GAMES_AT_ONCE, len(seeds), GAMES_AT_ONCE)):
            games = self._dealt_before(part, events=True)
            habits = impressions.drawn_habits(part) if impressions else np.zeros((len(part), 1))
            coach = Seating(policy, games)
            weighed.append(self._play_again(games, partial(_chances, coach, habits, rng)))
            coach.forget_all()
            games.step(np.full(len(part), actions.CHALLENGE))
            kinds = games.events(seats=np.zeros(len(part), np.int64))[:, :, 0]
            verdicts.append((kinds == events.BLUFF).any(axis=1))
        weights = np.concatenate(weighed)
        weights /= weights.sum()
        # Evenly spaced draws keep the share of bluffs closer than independent ones.
        drawn = np.searchsorted(weights.cumsum()[:-1], (np.arange(deals) + rng.random()) / deals)
        places, counts = np.unique(drawn, return_counts=True)
        return seeds[places], counts, min(1.0, float(weights @ np.concatenate(verdicts)))

    def deal(self, seeds: Array, events: bool) -> GameBatch:
        """Games in which seat 0 is to answer the card."""
        games = self._dealt_before(seeds, events)
        self._play_again(games)
        return games

    def _wind_back(self, under: int, caught_with: int) -> None:
        """To seat 0's UNO call after the card underneath, from which the engine begins the turn."""
        before, attacker = self._before, self._attacker

        def only(name: str, place: int) -> None:
            layout.FIELDS[name].of(before)[:] = 0
            layout.FIELDS[name].of(before)[place] = 1

        only("top", under % RANK_COUNT if under < WILD else RANK_COUNT + under - WILD)
        only("color", before[layout.PREVIOUS_COLOR] - 1)
        only("phase", actions.PHASE_UNO)
        before[[layout.PENDING_DRAW, layout.NAMED_COLORS + attacker]] = 0
        before[layout.UNSEEN + WILD_DRAW_FOUR] += 1
        before[layout.HAND_SIZES + attacker] += 1 - caught_with
        before[layout.DRAW_PILE] += caught_with
        sides = [side for side, seat in enumerate((1, self._rules.players - 1)) if seat == attacker]
        layout.FIELDS["known"].of(before)[sides, WILD_DRAW_FOUR] += 1
        # The card underneath is given to whichever seat makes it the attacker's turn, and its own
        # effect is over: a Reverse has turned the direction already, and no card is pending.
        for seat in range(self._rules.players):
            before[layout.LAST_PLAYER] = 1 + seat
            games = self._dealt_before(np.zeros(1, np.int64), events=False, skip_forced=False)
            while (phase := _phases(games)[0]) != actions.PHASE_PLAY:
                games.step(self._moves[[phase]])
            if games.to_move[0] == attacker:
                return

    def _dealt_before(self, seeds: Array, events: bool, skip_forced: bool = True) -> GameBatch:
        masks = np.zeros((len(seeds), actions.ACTION_COUNT), np.int8)
        masks[:, [actions.UNO, actions.PASS]] = 1
        observations = np.tile(self._before, (len(seeds), 1))
        games = determinize(
            self._rules, observations, masks, seeds, events=events, skip_forced=skip_forced
        )
        games.step(np.full(len(seeds), actions.UNO))
        return games

    def _play_again(
        self, games: GameBatch, chances: Callable[[Array, Array], Array] | None = None
    ) -> Array:
        """Up to the answer. Returns how likely each game was, by the `chances` of rows' moves."""
        rows, weights = np.arange(len(games)), np.ones(len(games))
        while True:
            phases = _phases(games, rows)
            if not (is_open := phases != actions.PHASE_CHALLENGE).any():
                return weights
            rows, phases = rows[is_open], phases[is_open]
            moves = self._moves[phases]
            tells = np.isin(phases, (actions.PHASE_PLAY, actions.PHASE_COLOR))
            if chances is not None and tells.any():
                weights[rows[tells]] *= np.maximum(
                    chances(rows[tells], moves[tells]), _LEAST_CHANCE
                )
            games.step(moves, rows)


def _phases(games: GameBatch, rows: Array | None = None) -> Array:
    phases: Array = layout.FIELDS["phase"].of(games.observe(rows, compact=True)[0]).argmax(axis=1)
    return phases


def _chances(
    coach: Seating, habits: Array, rng: np.random.Generator, rows: Array, moves: Array
) -> Array:
    """Of a player that cannot tell them, one move is a fair sample."""
    chances: Array
    if isinstance(coach.player, HasActionChances):
        asked = *coach.games.observe(rows, compact=True), coach.context(rows)
        chances = stated_chances(cast(Policy, coach.player), *asked)[np.arange(len(rows)), moves]
    else:
        chances = np.asarray(coach.choose(rows, rng, lambda _: [0])) == moves
    if (is_scripted := habits[rows, 0] > 0).any():
        seen = coach.games.observe(rows[is_scripted], compact=True)
        chances[is_scripted] = (
            play_by_habit(habits[rows[is_scripted]], *seen, rng) == moves[is_scripted]
        )
    return chances
