"""Playouts: deal cards that fit the observation, try a move, play on, and value the result."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from uno_env import GameBatch, Policy, Rules, determinize, layout
from uno_env.history import Context, given
from uno_env.policy import act, takes_compact, wants_context
from uno_env.seating import Seating
from uno_env.support.arrays import Array

from ..players.protocols import GuidesSearch, ReadsOpponents
from ..players.styles import Impressions, play_by_habit
from .pasts import Past, Pasts, Reminded

# Decisions played out before a critic takes over. Without one, games are played to their end.
DEPTH = 3
# Few enough to bound the memory, and enough to make the calls from Python cheap.
_GAMES_AT_ONCE = 1024


class Roots(NamedTuple):
    """The decisions that a search starts from, with a mask of the moves to try at each."""

    observations: Array  # compact
    masks: Array
    moves: Array
    context: Context | None = None  # the policy has already been given its events
    beliefs: Array | None = None  # in place of the policy's own
    pasts: Sequence[Past] | None = None  # without them, memories begin at the decision

    def at(self, rows: Array) -> "Roots":
        """Return the roots of these rows only."""
        context = self.context and self.context.at(rows, again=True)
        beliefs = None if self.beliefs is None else self.beliefs[rows]
        pasts = None if self.pasts is None else [self.pasts[row] for row in rows]
        seen = self.observations[rows], self.masks[rows]
        return Roots(*seen, self.moves[rows], context, beliefs, pasts)


class Playouts(NamedTuple):
    """How games are played on after the move that is tried."""

    depth: float = DEPTH
    # Makes the `Seating` that plays for the other teams. With None, the policy plays for them too.
    rival: Callable[[GameBatch, Pasts | None], Seating] | None = None


def play_out(
    policy: Policy, rules: Rules, roots: Roots, deals: int, rng: np.random.Generator, how: Playouts
) -> Array:
    """Return the mover's chance of winning after each move on each deal, `[moves, deals]`.

    The moves are those of `roots.moves`, row by row. A decision's moves share their deals.
    """
    count, games = len(roots.moves), deals * int(np.count_nonzero(roots.moves))
    at_once = max(1, _GAMES_AT_ONCE * count // games)
    parts = [roots.at(np.arange(count)[row : row + at_once]) for row in range(0, count, at_once)]
    return np.concatenate([_play_out(policy, rules, part, deals, rng, how) for part in parts])


def ask(
    policy: Policy, compact: Array, masks: Array, rng: np.random.Generator, context: Context | None
) -> Array:
    """Return the policy's actions for compact observations, scaling those if it needs that."""
    observations = compact if takes_compact(policy) else compact * layout.UNITS
    return act(policy, observations, masks.copy(), rng, context)


def _play_out(
    policy: Policy, rules: Rules, roots: Roots, deals: int, rng: np.random.Generator, how: Playouts
) -> Array:
    decisions, moves = np.nonzero(roots.moves)
    seeds = rng.integers(2**63, size=(len(roots.moves), deals))[decisions].ravel()
    origins, beliefs = decisions.repeat(deals), roots.beliefs
    if beliefs is None and isinstance(policy, GuidesSearch):
        beliefs = policy.beliefs(roots.observations, roots.masks, *given(roots.context))
    impressions = impressions_of(policy, roots.observations, roots.masks, roots.context)
    events = wants_context(policy) or roots.pasts is not None
    seen = roots.observations[origins], roots.masks[origins]
    games = determinize(
        rules, *seen, seeds, None if beliefs is None else beliefs[origins], events=events
    )
    tried, impressions = moves.repeat(deals), impressions and impressions.at(origins)
    pasts = None if roots.pasts is None else Pasts(roots.pasts, origins, games, rng)
    return play_on(policy, games, tried, rng, how, impressions, pasts).reshape(len(moves), deals)


def impressions_of(
    policy: Policy, compact: Array, masks: Array, context: Context | None
) -> Impressions | None:
    """Return the policy's model of its opponents, or None if it has none."""
    if context is None or not isinstance(policy, ReadsOpponents):
        return None
    return policy.impressions(compact, masks, context)


def play_on(
    policy: Policy,
    games: GameBatch,
    moves: Array,
    rng: np.random.Generator,
    how: Playouts,
    impressions: Impressions | None,
    pasts: Pasts | None = None,
) -> Array:
    """Make seat 0's move in each game, play on, and return its team's chance of winning.

    Players with a memory are told the `pasts`. If `impressions` are given, the policy's memory
    starts from those instead.
    """
    rules, guide = games.rules, policy if isinstance(policy, GuidesSearch) else None
    own = Reminded(policy, games).reminding(policy, None if impressions else pasts)
    rival = how.rival(games, pasts) if how.rival else None
    chances, everywhere = np.empty(len(games)), np.arange(len(games))
    reader, habits = cast(ReadsOpponents, policy), np.zeros((len(games), 1))
    if impressions and (context := own.context(everywhere)):
        reader.take_up(context.keys, impressions.notes)
        habits = impressions.drawn_habits(games.seeds) * (rival is None)
    rows, depth = _step(games, moves, everywhere, chances), 0
    while len(rows) and (guide is None or depth < how.depth):
        actions = np.empty(len(rows), np.int64)
        is_other = games.to_move[rows] % rules.teams > 0
        is_rival, is_scripted = is_other & bool(rival), is_other & (habits[rows, 0] > 0)
        for seating, chosen in ((own, ~(is_rival | is_scripted)), (rival, is_rival)):
            if seating and chosen.any():
                actions[chosen] = seating.choose(rows[chosen], rng, lambda _: [0])
        if len(scripted := rows[is_scripted]):
            seen = games.observe(scripted, compact=True)
            actions[is_scripted] = play_by_habit(habits[scripted], *seen, rng)
        rows, depth = _step(games, actions, rows, chances), depth + 1
    for seating in filter(None, (own, rival)):
        seating.forget_all()
    if guide is not None and len(rows):
        values = (
            reader.values_against(games, rows, habits[rows])
            if impressions
            else guide.values(games, rows)
        )
        chances[rows] = values[:, : rules.players : rules.teams].sum(axis=1)
    return chances


def _step(games: GameBatch, actions: Array, rows: Array, chances: Array) -> Array:
    """Step the games, write the finished ones' results to `chances`, and return the other rows."""
    rewards, ended = games.step(actions, rows)
    teams = games.tables[0].teams
    chances[rows[ended]] = (rewards[ended, 0] * (teams - 1) + 1) / teams
    going_on: Array = rows[~ended]
    return going_on
