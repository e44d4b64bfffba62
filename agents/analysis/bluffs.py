"""Whether a Wild Draw Four is a bluff, by Bayes's rule over hands and over kinds of player.

The seat's observation is wound back to just before the card. Hands are dealt there, the engine
plays the card again, and each deal is weighed by the chance of the card and its color. The attacker
is either a player like the coach (the policy that gives advice), or a *style*: a scripted player
that bluffs at some unknown rate.
"""

import functools
from collections.abc import Iterator

import numpy as np
from scipy import special

from uno_env import Event, Game, GameBatch, actions, determinize, events, layout
from uno_env.cards import CARD_COUNT, COLOR_COUNT, RANK_COUNT, WILD, WILD_DRAW_FOUR
from uno_env.history import Context
from uno_env.observations import compact_observations
from uno_env.runner import PolicyRunner
from uno_env.support.arrays import Array

from ..players.kernels.styles import BLUFFS
from ..players.player import Player
from ..players.styles import Styles, play_by_habit
from .chances import stated_chances
from .pasts import Past, Pasts, history_for

GAMES_AT_ONCE = 4096
# Few hands would have played the card, so many are weighed for each that is played out.
_HANDS_PER_DEAL, _MOST_HANDS = 20, 40_000
# No hand is ruled out, since the card was played.
_LEAST_CHANCE = 1e-5
# The share of colors that are taken to be named at random. The coach's choice of color depends on
# details that a sampled deal gets wrong.
_RANDOM_COLORS = 0.1
# The prior odds that the attacker is a style, when the coach's opponent model says 50%.
_STYLE_ODDS = 0.04
# The chance of a style that is used for a coach without an opponent model.
_UNREAD = 0.1
# How often a style bluffs when it could, and the prior of each rate.
_RATES = np.linspace(0, 1, 11)
_RATE_PRIOR = (1 + 2 * _RATES) / (1 + 2 * _RATES).sum()
# The share of bluffs among the Wild Draw Fours of a strong player, and of a style at each rate.
_COACH_BLUFFS, _STYLE_BLUFFS = 0.1, (_RATES / (1 + _RATES)).clip(0.002)
# How much less often than the deals assume a style draws while it holds the color.
_STYLE_DRAWS_BY_CHOICE = 0.12
_LAID = ("turn-up", "play", "jump", "stack")

_styles = functools.cache(Styles)


class DrawFour:
    """A Wild Draw Four to be answered. Seats count clockwise from the one that is to answer it."""

    def __init__(self, game: Game, history: list[Event], under: int, last: int):
        """Rebuild the observation from just before the card was played.

        `last` is the index of that play in `history`, and `under` that of the card before it.
        """
        rules, attacker, since = game.rules, history[last].seat, history[last:]
        assert attacker is not None
        self._rules, self._attacker = rules, (attacker - game.to_move) % rules.players
        kinds = {event.kind for event in since}
        # Each phase's move on the way to the answer, in the order of `actions.PHASES`.
        self._moves = np.full(actions.PHASE_OVER, actions.PASS)
        self._moves[actions.PHASE_PLAY] = WILD_DRAW_FOUR
        self._moves[actions.PHASE_COLOR] = rules.action_id(f"color:{game.color}")
        self._moves[actions.PHASE_UNO] = actions.PASS if "silent" in kinds else actions.UNO
        self._moves[actions.PHASE_CATCH] = actions.CATCH if "catch" in kinds else actions.PASS
        caught_with = sum(event.number for event in since if event.kind == "penalty")
        self._before = compact_observations(game.observe(game.to_move)[0])
        self._wind_back(rules.card_id(history[under].cards[0]), caught_with)

        self._earlier, self._viewer = history[:last], game.to_move
        self._was_drawn = history[last - 1][:2] == ("draw", attacker)
        own = [event.kind for event in history if event.seat == attacker]
        self._verdicts = own.count("bluff"), own.count("honest")
        # A strong player bluffs mostly against a hand that it has seen.
        shown = [rules.card_id(card) for card in game.known_cards(attacker, game.to_move)]
        self._shown = np.bincount(np.array(shown, int), minlength=CARD_COUNT)

    @classmethod
    def faced_in(cls, game: Game) -> "DrawFour | None":
        """Return the Wild Draw Four that the seat to move may challenge, or None.

        A card that was stacked or jumped in with is never a bluff, and gives None too.
        """
        if "challenge" not in game.legal_actions():
            return None
        history = game.history(game.to_move)
        *_, under, last = (at for at, event in enumerate(history) if event.kind in _LAID)
        return cls(game, history, under, last) if history[last].kind == "play" else None

    def likely_deals(
        self, coach: Player, rng: np.random.Generator, deals: int, scripted: float | None = None
    ) -> tuple[Array, Array, float]:
        """Return seeds for `deal`, how often each was drawn, and the chance of a bluff.

        `scripted` is the coach's own chance that its opponents are styles, if it forms one.
        """
        seeds = rng.integers(2**63, size=min(deals * _HANDS_PER_DEAL, _MOST_HANDS))
        past, card = None, WILD_DRAW_FOUR if self._was_drawn else None
        if coach.wants_context:
            past = Past(self._earlier, self._viewer, self._rules, rng, card)
        parts = np.split(seeds, range(GAMES_AT_ONCE, len(seeds), GAMES_AT_ONCE))
        by_coach, by_style, is_bluff = np.hstack([self._weigh(coach, p, past, rng) for p in parts])
        share, rate = _style_posterior(*self._verdicts, scripted)
        by_style *= np.where(is_bluff, rate, 1)
        weights = (1 - share) * (by_coach + _LEAST_CHANCE) + share * by_style
        weights /= weights.sum()
        # Evenly spaced draws keep the share of bluffs closer than independent ones.
        drawn = np.searchsorted(weights.cumsum()[:-1], (np.arange(deals) + rng.random()) / deals)
        places, counts = np.unique(drawn, return_counts=True)
        return seeds[places], counts, min(1.0, float(weights @ is_bluff))

    def deal(self, seeds: Array, events: bool) -> GameBatch:
        """Return a game for each seed, in which seat 0 is to answer the card."""
        games = self._dealt_before(seeds, events)
        for _ in self._play_again(games):
            pass
        return games

    def _weigh(
        self, coach: Player, seeds: Array, past: Past | None, rng: np.random.Generator
    ) -> Array:
        """Return each deal's likelihood for the coach and for a style, and whether it is a bluff.

        The result is `[3, deals]`. The style is one that bluffs whenever it can.
        """
        games = self._dealt_before(seeds, events=True, skip_forced=False)
        pasts = None if past is None else Pasts([past], np.zeros(len(seeds), int), games, rng)
        runner = PolicyRunner(coach, games, history_for(coach, pasts))
        habits = _styles().habits(seeds)
        habits[:, BLUFFS] = 1
        drew_by_choice = self._drew_by_choice(games.hands[:, self._attacker])
        by_coach, by_style = (
            np.ones(len(seeds)),
            np.where(drew_by_choice, _STYLE_DRAWS_BY_CHOICE, 1),
        )
        for rows, moves in self._play_again(games):
            compact, masks = self._attackers_view(games, rows)
            chances = _chances(coach, compact, masks, runner.context(rows), moves, rng)
            blurred = chances + _RANDOM_COLORS * (1 / COLOR_COUNT - chances)
            by_coach[rows] *= np.where(moves == WILD_DRAW_FOUR, chances, blurred)
            by_style[rows] *= play_by_habit(habits[rows], compact, masks, rng) == moves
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

    def _attackers_view(self, games: GameBatch, rows: Array) -> tuple[Array, Array]:
        """Return the attacker's observations and masks, with what it knew and a deal omits."""
        compact, masks = games.observe(rows, compact=True)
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
        return compact, masks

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
            while (phase := _phases(games)[0]) != actions.PHASE_PLAY:
                games.step(self._moves[[phase]])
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

    def _play_again(self, games: GameBatch) -> Iterator[tuple[Array, Array]]:
        """Play up to the answer. Yield the rows and their moves before the card and its color."""
        rows = np.arange(len(games))
        while (is_open := (phases := _phases(games, rows)) != actions.PHASE_CHALLENGE).any():
            rows, phases = rows[is_open], phases[is_open]
            moves = self._moves[phases]
            if (tells := np.isin(phases, (actions.PHASE_PLAY, actions.PHASE_COLOR))).any():
                yield rows[tells], moves[tells]
            games.step(moves, rows)


def _style_posterior(bluffs: int, honest: int, scripted: float | None) -> tuple[float, float]:
    """Return the chance that the attacker is a style, and how often that bluffs when it could.

    `bluffs` and `honest` count the verdicts on its earlier Wild Draw Fours.
    """
    shares = np.append(_STYLE_BLUFFS, _COACH_BLUFFS)
    fits = bluffs * np.log(shares) + honest * np.log1p(-shares)
    by_rate = np.log(_RATE_PRIOR) + fits[:-1]
    reading = special.logit(np.clip(_UNREAD if scripted is None else scripted, 1e-4, 1 - 1e-4))
    log_odds = np.log(_STYLE_ODDS) + reading + special.logsumexp(by_rate) - fits[-1]
    # Short of certainty, since there are cards that no style would have played.
    return min(float(special.expit(log_odds)), 0.9999), float(special.softmax(by_rate) @ _RATES)


def _phases(games: GameBatch, rows: Array | None = None) -> Array:
    phases: Array = layout.FIELDS["phase"].of(games.observe(rows, compact=True)[0]).argmax(axis=1)
    return phases


def _chances(
    coach: Player,
    compact: Array,
    masks: Array,
    context: Context | None,
    moves: Array,
    rng: np.random.Generator,
) -> Array:
    """Return the coach's chance of each row's move. If it cannot tell, one move is a sample."""
    if coach.action_chances:
        stated: Array = stated_chances(coach, compact, masks, context)[np.arange(len(moves)), moves]
        return stated
    return np.asarray(np.equal(coach.act(compact, masks, rng, context), moves), np.float64)
