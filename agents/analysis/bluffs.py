"""The chance that a Wild Draw Four is a bluff, by Bayes's rule over hands and kinds of player.

The seat's observation is wound back to just before the card. Hands are dealt there, and weighed by
the chance of the card and its color (see `likelihood.py`). The attacker is either a player like the
coach (the policy that gives advice), or a *style*: a scripted player that bluffs at some rate.
"""

import functools

import numpy as np
from scipy import special

from uno_env import Event, GameBatch, actions, determinize, events, layout
from uno_env.cards import COLOR_COUNT, RANK_COUNT, WILD, WILD_DRAW_FOUR
from uno_env.runner import PolicyRunner
from uno_env.support.arrays import Array

from ..players.kernels.styles import BLUFFS, IS_SCRIPTED
from ..players.player import Player
from ..players.styles import Styles, play_by_habit
from .info_states import InfoState
from .likelihood import likelihoods, moves_in, replay
from .pasts import DealtPasts, Past

GAMES_AT_ONCE = 4096
# Few hands would have played the card, so many are weighed for each that is played out.
_HANDS_PER_DEAL, _MOST_HANDS = 20, 40_000
# No hand is ruled out, since the card was played.
_LEAST_LIKELIHOOD = 1e-5
# The share of colors that are taken to be named at random. The coach's choice of color depends on
# details that a sampled deal gets wrong.
_RANDOM_COLORS = 0.1
# The prior odds that the attacker is a style, when the coach's opponent model says 50%.
_STYLE_ODDS = 0.04
# What a coach without an opponent model is taken to say instead.
_DEFAULT_SCRIPTED = 0.1
# How often a style bluffs when it could, and the prior of each rate.
_RATES = np.linspace(0, 1, 11)
_RATE_PRIOR = (1 + 2 * _RATES) / (1 + 2 * _RATES).sum()
# The share of bluffs among the Wild Draw Fours of a strong player, and of a style at each rate.
_COACH_BLUFFS, _STYLE_BLUFFS = 0.1, (_RATES / (1 + _RATES)).clip(0.002)
# How much less often than the deals assume a style draws while it holds the color.
_STYLE_DRAWS_BY_CHOICE = 0.12
# A challenge that fails more often than this pays only by the sight of the hand.
LIKELY_BLUFF = 0.25
# The chance of a bluff at which a player who has never been caught is worth a challenge.
_STRONG_SUSPICION = 2 / 3
_LAID = ("turn-up", "play", "jump", "stack")

_styles = functools.cache(Styles)


class DrawFour:
    """A Wild Draw Four to be answered. Seats count clockwise from the one that is to answer it."""

    def __init__(self, state: InfoState, history: list[Event], under: int, last: int):
        """Rebuild the observation from just before the card was played.

        `last` is the index of that play in `history`, and `under` that of the card before it.
        """
        rules, attacker = state.rules, history[last].seat
        assert attacker is not None
        self._rules, self._attacker = rules, attacker
        self._earlier, self._moves = history[:last], moves_in(history[last:], rules)
        self._was_drawn = history[last - 1][:2] == ("draw", attacker)
        caught_with = sum(event.number for event in history[last:] if event.kind == "penalty")
        self._before = state.observation.copy()
        self._wind_back(rules.card_id(history[under].cards[0]), caught_with)
        self._verdicts, self._model = state.challenges, state.roots.model
        # A strong player bluffs mostly against a hand that it has seen.
        self._shown = state.shown

    @classmethod
    def faced_in(cls, state: InfoState) -> "DrawFour | None":
        """Return the Wild Draw Four that the seat to move may challenge, or None.

        A card that was stacked or jumped in with is never a bluff, and gives None too.
        """
        if not state.roots.masks[0, actions.CHALLENGE]:
            return None
        history = state.history()
        *_, under, last = (at for at, event in enumerate(history) if event.kind in _LAID)
        return cls(state, history, under, last) if history[last].kind == "play" else None

    def likely_deals(
        self, coach: Player, rng: np.random.Generator, deals: int
    ) -> tuple[Array, Array, float]:
        """Return seeds for `deal`, how often each was drawn, and the chance of a bluff."""
        seeds = rng.integers(2**63, size=min(deals * _HANDS_PER_DEAL, _MOST_HANDS))
        drawn = WILD_DRAW_FOUR if self._was_drawn else None
        pasts = [Past(self._earlier, 0, self._rules, rng, drawn)] if coach.wants_context else []
        parts = np.split(seeds, range(GAMES_AT_ONCE, len(seeds), GAMES_AT_ONCE))
        by_coach, by_style, is_bluff = np.hstack([self._weigh(coach, p, pasts, rng) for p in parts])
        scripted = float(self._model.habits[0, IS_SCRIPTED]) if self._model else _DEFAULT_SCRIPTED
        share, rate = _style_posterior(*self._verdicts, scripted)
        by_style *= np.where(is_bluff, rate, 1)
        weights = (1 - share) * (by_coach + _LEAST_LIKELIHOOD) + share * by_style
        weights /= weights.sum()
        # Systematic resampling keeps the share of bluffs closer than independent draws would.
        picks = np.searchsorted(weights.cumsum()[:-1], (np.arange(deals) + rng.random()) / deals)
        places, counts = np.unique(picks, return_counts=True)
        return seeds[places], counts, min(1.0, float(weights @ is_bluff))

    def deal(self, seeds: Array, events: bool) -> GameBatch:
        """Return a game for each seed, in which seat 0 is to answer the card."""
        games = self._dealt_before(seeds, events)
        for move in self._moves:  # one at a time, since a game has made it already if it was forced
            list(replay(games, [[move]]))
        return games

    def _weigh(
        self, coach: Player, seeds: Array, pasts: list[Past], rng: np.random.Generator
    ) -> Array:
        """Return each deal's likelihood for the coach and for a style, and whether it is a bluff.

        The result is `[3, deals]`. The style is one that bluffs whenever it can.
        """
        games = self._dealt_before(seeds, events=True, skip_forced=False)
        history = DealtPasts(pasts, np.zeros(len(seeds), int), games, rng).history_for(coach)
        runner, habits = PolicyRunner(coach, games, history), _styles().habits(seeds)
        habits[:, BLUFFS] = 1
        drew_by_choice = self._drew_by_choice(games.hands[:, self._attacker])
        by_coach = np.ones(len(seeds))
        by_style = np.where(drew_by_choice, _STYLE_DRAWS_BY_CHOICE, 1)
        card_and_color = [action for _, action in self._moves[:2]]
        for decisions in replay(games, [self._moves]):
            own = decisions.at(np.isin(decisions.actions, card_and_color))
            rows, _, compact, masks, taken = own
            self._add_attackers_knowledge(compact, masks)
            chances = likelihoods(coach, runner, own, rng)
            blurred = chances + _RANDOM_COLORS * (1 / COLOR_COUNT - chances)
            by_coach[rows] *= np.where(taken == WILD_DRAW_FOUR, chances, blurred)
            by_style[rows] *= play_by_habit(habits[rows], compact, masks, rng) == taken
        runner.forget_all()
        games.step(np.full(len(seeds), actions.CHALLENGE))
        kinds = games.events(seats=np.zeros(len(seeds), np.int64))[:, :, 0]
        is_possible = ~drew_by_choice | (not self._rules.forced_play)
        return np.array(
            [by_coach * is_possible, by_style * is_possible, (kinds == events.BLUFF).any(axis=1)]
        )

    def _drew_by_choice(self, hands: Array) -> Array:
        """Return whether each hand implies that the attacker drew while it held the color.

        That is so if it has more cards of the color than it has received since it drew on that.
        """
        color = self._before[layout.PREVIOUS_COLOR] - 1
        older = layout.FIELDS["lacks_color"].of(self._before)[self._attacker, color]
        held = hands[:, color * RANK_COUNT : (color + 1) * RANK_COUNT].sum(axis=1)
        too_many: Array = held > hands.sum(axis=1) - 1 - older
        return too_many

    def _add_attackers_knowledge(self, compact: Array, masks: Array) -> None:
        """Edit the attacker's observations and masks to show what it knew and a deal omits."""
        sides = self._sides(-self._attacker % self._rules.players)
        layout.FIELDS["known"].of(compact)[:, sides] = self._shown
        if self._was_drawn:
            turns = np.flatnonzero(compact[:, layout.PHASE + actions.PHASE_PLAY])
            compact[turns, layout.PHASE + actions.PHASE_PLAY] = 0
            compact[turns, layout.PHASE + actions.PHASE_DRAWN] = 1
            compact[turns, layout.DRAW_STREAKS] = 1
            masks[turns] = 0
            masks[turns, WILD_DRAW_FOUR] = 1
            masks[turns, actions.PASS] = not self._rules.forced_play

    def _sides(self, seat: int) -> list[int]:
        """Return a neighbor's rows in an observation's `known`. At a table of two it has both."""
        return [side for side, each in enumerate((1, self._rules.players - 1)) if each == seat]

    def _wind_back(self, under: int, caught_with: int) -> None:
        """Edit `_before` into an observation from just before the attacker's turn.

        It shows seat 0's UNO call after the card `under`, from which the engine begins that turn.
        `caught_with` is the number of penalty cards that the attacker has drawn since.
        """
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
        layout.FIELDS["known"].of(before)[self._sides(attacker), WILD_DRAW_FOUR] += 1
        # The card underneath is given to whichever seat makes it the attacker's turn, and its own
        # effect is over: a Reverse has turned the direction already, and no card is pending.
        for seat in range(self._rules.players):
            before[layout.LAST_PLAYER] = 1 + seat
            games = self._dealt_before(np.zeros(1, np.int64), events=False, skip_forced=False)
            while games.game(0).phase == "jump":
                games.step([actions.PASS])
            if games.to_move[0] == attacker:
                return

    def _dealt_before(self, seeds: Array, events: bool, skip_forced: bool = True) -> GameBatch:
        """Return a game for each seed, dealt to fit `_before` and stepped past the UNO call."""
        masks = np.zeros((len(seeds), actions.ACTION_COUNT), np.int8)
        masks[:, [actions.UNO, actions.PASS]] = 1
        observations = np.tile(self._before, (len(seeds), 1))
        games = determinize(
            self._rules, observations, masks, seeds, events=events, skip_forced=skip_forced
        )
        games.step(np.full(len(seeds), actions.UNO))
        return games


def suspects_a_bluff(state: InfoState, bluff: float | None) -> bool:
    """Whether `bluff`, the chance of one, is firm enough to tell a plain player to challenge.

    It averages over players who bluff and players who never do, so it is too high against the
    latter, and most scripted players are among them.
    """
    if bluff is None or state.challenges[0]:
        return (bluff or 0) >= LIKELY_BLUFF
    seems_scripted = state.roots.model is not None and state.roots.model.habits[0, IS_SCRIPTED] > 0
    return bluff >= _STRONG_SUSPICION and not seems_scripted


def _style_posterior(bluffs: int, honest: int, scripted: float) -> tuple[float, float]:
    """Return the chance that the attacker is a style, and how often that bluffs when it could.

    `bluffs` and `honest` count the verdicts on its earlier Wild Draw Fours, and `scripted` is the
    coach's own chance that its opponents are styles.
    """
    shares = np.append(_STYLE_BLUFFS, _COACH_BLUFFS)
    fits = bluffs * np.log(shares) + honest * np.log1p(-shares)
    by_rate = np.log(_RATE_PRIOR) + fits[:-1]
    prior = np.log(_STYLE_ODDS) + special.logit(np.clip(scripted, 1e-4, 1 - 1e-4))
    log_odds = prior + special.logsumexp(by_rate) - fits[-1]
    # Short of certainty, since there are cards that no style would have played.
    return min(float(special.expit(log_odds)), 0.9999), float(special.softmax(by_rate) @ _RATES)
