"""Thousands of games, played by arrays."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .actions import ACTION_COUNT, PHASE_OVER, PRIVATE_PHASES
from .cards import CARD_COUNT
from .engine import loops
from .engine.archive import NO_ENDS, NO_TAPE, Archive, taped
from .engine.chance import GOLDEN_STEP
from .engine.options import blank_record
from .engine.shaping import add_shaping
from .engine.state import BEHAVIORS, NOBODY, OUTCOME, as_bytes, as_records
from .game import NO_STACKED_CARDS, Game
from .history import Context, Event, first_key, named_events, no_history
from .layout import OBSERVATION_SIZE
from .rules import Rules, RulesLike
from .support.arrays import Array, check_buffer, checked_seed, flat_array, whole_numbers
from .support.errors import IllegalActionError, UnoError, choose, quoted, whole_number
from .support.threads import run_in_parts

MAX_GAMES = 2**20
MAX_THREADS = 1024
REWARDS = ("win", "points", "shaped")
_SETTINGS = ("reward", "auto_reset", "skip_forced", "threads", "events")
_NEW_EVENTS, _CONTEXTS = range(2)  # the archive's readers
_RENEWAL_BITS = 42


def checked_reward(reward: object) -> str:
    return choose("reward", reward, REWARDS)


class Outcomes(NamedTuple):
    """Finished games. Arrays are `[games]` or `[games, players]`."""

    winner: Array  # -1 for a truncated game
    rounds: Array
    scores: Array
    points: Array  # won by going out; the same as `scores` unless the lowest total wins
    behavior: dict[str, Array]


class GameBatch:
    """Games that step together. Each has its own random state, so none depends on the others.

    `rules` may be a list of tables, which the games take in turn. `seed` is one number, or an array
    with each game's own, as `Game` takes it. With `skip_forced`, a step also takes every following
    decision that has one legal action. Without `auto_reset`, a finished game waits for `reset`.
    With `events`, the batch keeps what happens in its games.

    Methods that take `rows` work on those games only: indices, or one bool for each game.
    """

    def __init__(
        self,
        rules: RulesLike | Sequence[RulesLike] = "classic",
        games: int = 1024,
        seed: ArrayLike | None = None,
        *,
        reward: str = "win",
        auto_reset: bool = True,
        skip_forced: bool = False,
        threads: int = 1,
        events: bool = False,
        **options: Any,
    ):
        sources: Sequence[Any] = rules if isinstance(rules, list | tuple) and rules else [rules]
        self.tables = tuple(Rules.resolve(source, **options) for source in sources)
        self.games = whole_number("games", games, 1, MAX_GAMES)
        self.players = max(table.players for table in self.tables)
        self._reward = checked_reward(reward)
        self._auto_reset, self._skip_forced = bool(auto_reset), bool(skip_forced)
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._rows = np.arange(self.games)
        self._movers = np.full(self.games, NOBODY)
        blanks = np.stack([blank_record(table) for table in self.tables])
        self._records = as_records(blanks[self._rows % len(blanks)])
        self._outcomes = np.zeros(self.games, OUTCOME)
        self._outcomes["winner"] = NOBODY
        self._shaping_paid = np.zeros((self.games, self.players * (self._reward == "shaped")))
        self._archive = Archive(self._records["players"].copy()) if events else None
        self._first_key = first_key()
        self.reset(seed)

    @classmethod
    def from_games(cls, games: Sequence[Game], **settings: Any) -> "GameBatch":
        """A batch that goes on from copies of these games, each under its own rules."""
        if not isinstance(games, Sequence) or {type(game) for game in games} != {Game}:
            raise UnoError(f"games must be a list of at least one Game, not {quoted(games)}.")
        settings = {choose("setting", name, _SETTINGS): value for name, value in settings.items()}
        batch = cls([game.rules for game in games], len(games), 0, **settings)
        as_bytes(batch._records)[:] = [as_bytes(game._records)[0] for game in games]
        if batch._archive is not None:
            for row, game in enumerate(games):
                batch._start_from(game, np.array([row]))
        return batch

    @property
    def rules(self) -> Rules:
        """The first game's rules, which are every game's unless a list was given."""
        return self.tables[0]

    @property
    def to_move(self) -> NDArray[np.int64]:
        return self._records["to_move"].copy()

    @property
    def over(self) -> NDArray[np.bool_]:
        """The games that wait for `reset`."""
        return np.asarray(self._records["phase"] == PHASE_OVER)

    @property
    def seeds(self) -> NDArray[np.uint64]:
        """The seed with which `Game` deals each game now in play."""
        return self._records["seed"].copy()

    @property
    def hands(self) -> NDArray[np.int8]:
        """A live, read-only view of all hands, `[games, players, cards]`: for critics only."""
        hands = self._records["hands"][:, : self.players, :CARD_COUNT]
        hands.flags.writeable = False
        return hands

    @property
    def known(self) -> NDArray[np.int8]:
        """Likewise, the cards known to be in each hand: `[games, owner, viewer, cards]`."""
        known = self._records["known"][:, : self.players, : self.players, :CARD_COUNT]
        known.flags.writeable = False
        return known

    def reset(self, seed: ArrayLike | None = None, rows: ArrayLike | None = None) -> None:
        """Deal new games."""
        chosen = self._checked_rows(rows)
        if isinstance(seed, list | tuple):
            # NumPy would turn a list of small and huge ints into floats.
            seeds = np.array([checked_seed(each) for each in seed], np.uint64)
        elif np.ndim(seed) == 0:  # type: ignore[arg-type]
            seeds = np.uint64(checked_seed(seed)) + chosen.astype(np.uint64) * GOLDEN_STEP
        else:
            seeds = np.asarray(seed)
        if (whole_numbers("seed", seeds, len(chosen)) < 0).any():
            raise UnoError("A seed must not be negative.")
        seeds = seeds.astype(np.uint64)
        self._begin(
            chosen,
            lambda part, *tape: loops.deal_games(
                self._records, chosen[part], seeds[part], NO_STACKED_CARDS, *tape
            ),
        )
        self._shaping_paid[chosen] = 0

    def observe(
        self,
        rows: ArrayLike | None = None,
        seats: ArrayLike | None = None,
        *,
        compact: bool = False,
        out: tuple[Array, Array] | None = None,
    ) -> tuple[Array, NDArray[np.int8]]:
        """Observations and masks, of the seats to move unless `seats` names others.

        They are new arrays, or the two buffers in `out`. `compact` gives int8 observations, before
        their scaling by `layout.UNITS`.
        """
        chosen = self._checked_rows(rows)
        count, dtype = len(chosen), np.int8 if compact else np.float32
        viewers = self._checked_seats(seats, chosen)
        if out is None:
            observations: Array = np.empty((count, OBSERVATION_SIZE), dtype)
            masks: Array = np.empty((count, ACTION_COUNT), np.int8)
        elif not isinstance(out, list | tuple) or len(out) != 2:
            raise UnoError("out must be two buffers: (observations, masks).")
        else:
            observations, masks = out
            check_buffer("observations", observations, (count, OBSERVATION_SIZE), dtype)
            check_buffer("masks", masks, (count, ACTION_COUNT), np.int8)
        write = loops.observe_compactly if compact else loops.observe_games

        def observe_part(part: slice) -> None:
            write(self._records, chosen[part], viewers[part], observations[part], masks[part])

        run_in_parts(observe_part, count, self._threads)
        return observations, masks

    def step(
        self, actions: ArrayLike, rows: ArrayLike | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Take an action in each game: all of them, or none if one is illegal.

        Returns the rewards, `[games, players]`, and which games ended; see `outcomes` for how.
        """
        chosen = self._checked_rows(rows)
        if rows is not None and (chosen[1:] <= chosen[:-1]).any():
            raise UnoError("The rows to step must be in rising order, each at most once.")
        ids = whole_numbers("actions", actions, len(chosen)).astype(np.int64)
        place = loops.first_illegal(self._records, chosen, ids)
        if place != NOBODY:
            try:
                self.game(chosen[place]).step(int(ids[place]))
            except IllegalActionError as error:
                raise IllegalActionError(f"Game {chosen[place]}: {error}") from None
        rewards = np.zeros((len(chosen), self.players))
        done = np.empty(len(chosen), np.bool_)

        tapes: list[tuple[slice, Array, Array]] = []

        def step_part(part: slice) -> None:
            arrays = chosen[part], ids[part], rewards[part], done[part]
            how = self._reward == "points", self._skip_forced, self._auto_reset
            if self._archive is None:
                loops.step_games(self._records, self._outcomes, *arrays, *how, NO_TAPE, 0, NO_ENDS)
            else:
                run = functools.partial(self._step_rest, arrays, how)
                tapes.append((part, *taped(run, len(arrays[0]))))
            if self._reward == "shaped":
                add_shaping(
                    self._records, self._outcomes, chosen[part], done[part], self._shaping_paid,
                    rewards[part],
                )  # fmt: skip

        run_in_parts(step_part, len(chosen), self._threads)
        for part, tape, ends in tapes:
            self._kept().add(chosen[part], tape, ends, done[part])
        return rewards.astype(np.float32), done

    def outcomes(self, rows: ArrayLike | None = None) -> Outcomes:
        """How the last game to finish in each row ended."""
        chosen, kept = self._checked_rows(rows), self._outcomes
        behavior = kept["behavior"][chosen, : self.players]
        return Outcomes(
            winner=kept["winner"][chosen],
            rounds=kept["rounds"][chosen],
            scores=kept["scores"][chosen, : self.players],
            points=kept["points"][chosen, : self.players],
            behavior={name: behavior[..., kind] for kind, name in enumerate(BEHAVIORS)},
        )

    def events(
        self,
        rows: ArrayLike | None = None,
        seats: ArrayLike | None = None,
        *,
        finished: bool = False,
    ) -> NDArray[np.int32]:
        """`[rows, events, columns]`, padded with zeros: what each seat has seen of its game.

        They are the seats to move, unless `seats` names others. With `finished`, it is the last
        game to finish in each row.
        """
        return self._kept().read(*self._viewers(rows, seats), finished=finished)

    def new_events(
        self, rows: ArrayLike | None = None, seats: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """Likewise, but only what has happened since this was last called for each seat."""
        return self._kept().read_new(*self._viewers(rows, seats), _NEW_EVENTS)

    def context(self, rows: ArrayLike | None = None) -> Context:
        """For the seats to move, as the fourth argument of a player's `act`."""
        archive, (chosen, seats) = self._kept(), self._viewers(rows, None)
        new_events = archive.read_new(chosen, seats, _CONTEXTS)
        serials, lengths = archive.serials[chosen], archive.bookmarks[chosen, _CONTEXTS, seats]
        tables = np.array(self.tables, object)[chosen % len(self.tables)].tolist()

        def history(row: int) -> list[Event]:
            one = [whole_number("row", row, 0, len(chosen) - 1)]
            if archive.serials[chosen[row]] != serials[row]:
                raise UnoError("That game is over. Call context.history(row) inside act.")
            (seen,) = archive.read(chosen[one], seats[one], lengths[one])
            return named_events(seen, int(seats[row]), tables[row])

        return Context(self._keys(chosen, seats), seats.copy(), new_events, tables, history)

    def game(self, row: int) -> Game:
        """A copy of one game."""
        row = whole_number("row", row, 0, self.games - 1)
        tape = NO_TAPE if self._archive is None else self._archive.words(row)
        return Game._from_record(self._table(row), as_bytes(self._records)[row], tape)

    def __len__(self) -> int:
        return self.games

    def __getstate__(self) -> dict[str, Any]:
        packed = {"_records": as_bytes(self._records), "_outcomes": self._outcomes.view(np.uint8)}
        return self.__dict__ | packed

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {
            "_records": as_records(state["_records"].copy()),
            "_outcomes": state["_outcomes"].copy().view(OUTCOME),
            "_first_key": first_key(),
        }
        if self._archive is not None:  # new keys begin at the beginning
            self._archive = copy.deepcopy(self._archive)
            self._archive.bookmarks[:, _CONTEXTS] = 0

    def _step_rest(self, arrays: Any, how: Any, rest: slice, *tape: Any) -> tuple[int, int]:
        left = (each[rest] for each in arrays)
        return loops.step_games(self._records, self._outcomes, *left, *how, *tape)

    def _begin(self, rows: Array, run: Callable[..., tuple[int, int]]) -> None:
        if self._archive is None:
            run(slice(None), NO_TAPE, 0, NO_ENDS)
        else:
            self._archive.add(rows, *taped(run, len(rows)))

    def _keep_events(self) -> None:
        """If it does not yet. The histories of the games in play begin at their positions."""
        if self._archive is None:
            self._archive, rows = Archive(self._records["players"].copy()), self._rows
            self._begin(
                rows, lambda part, *tape: loops.tell_positions(self._records, rows[part], *tape)
            )

    def _kept(self) -> Archive:
        if self._archive is None:
            raise no_history()
        return self._archive

    def _keys(self, rows: Array | None = None, seats: Array | None = None) -> Array:
        """Of those seats, or `[games, seats]` of all."""
        if rows is None or seats is None:
            rows, seats = self._rows[:, None], np.arange(self.players)
        games = self._kept().serials[rows] * self.games + rows
        renewals = self._kept().renewals[rows, seats] << _RENEWAL_BITS
        keys: Array = self._first_key + games * self.players + seats + renewals
        return keys

    def _renew_keys(self, rows: Array, seats: Array) -> None:
        self._kept().renewals[rows, seats] += 1
        self._kept().bookmarks[rows, _CONTEXTS, seats] = 0

    def _viewers(self, rows: ArrayLike | None, seats: ArrayLike | None) -> tuple[Array, Array]:
        chosen = self._checked_rows(rows)
        if seats is None:
            return chosen, self._records["to_move"][chosen]
        return chosen, self._checked_seats(seats, chosen)

    def _are_private(self, rows: Array) -> Array:
        return np.isin(self._records["phase"][rows], PRIVATE_PHASES)

    def _table(self, row: int) -> Rules:
        return self.tables[row % len(self.tables)]

    def _waiting_for_others(self, rows: Array, seats: Array) -> Array:
        """Those of `rows` that are in play, with another seat to move than that in `seats`."""
        waiting = np.empty_like(rows)
        return waiting[: loops.find_waiting(self._records, rows, seats, waiting)]

    def _start_from(self, game: Game, rows: Array) -> None:
        """Put copies of a game, which must have their rules, in these rows."""
        if self._archive is not None:
            if not game._used:
                raise no_history()
            self._archive.begin(rows, game._tape[: game._used])
        as_bytes(self._records)[rows] = as_bytes(game._records)[0]
        self._shaping_paid[rows] = 0

    def _copy_from(self, source: "GameBatch", rows: Array) -> None:
        """Make its first games copies of those, without their events. The tables must be alike."""
        np.take(as_bytes(source._records), rows, 0, as_bytes(self._records)[: len(rows)], "clip")

    def _checked_rows(self, rows: ArrayLike | None) -> Array:
        if rows is None:
            return self._rows
        rows = flat_array("rows", rows, None)
        if rows.dtype == np.bool_:
            return np.flatnonzero(flat_array("rows, as bools,", rows, self.games))
        chosen = whole_numbers("rows", rows, None).astype(np.int64)
        # As unsigned numbers, negative rows are too large as well.
        if len(chosen) and chosen.view(np.uint64).max() >= self.games:
            raise UnoError(f"rows must be from 0 to {self.games - 1}.")
        return chosen

    def _checked_seats(self, seats: ArrayLike | None, rows: Array) -> Array:
        if seats is None:
            return self._movers if len(rows) == self.games else np.full(len(rows), NOBODY)
        viewers = whole_numbers("seats", seats, len(rows)).astype(np.int64)
        if ((viewers < 0) | (viewers >= self._records["players"][rows])).any():
            raise UnoError(f"seats must be at the table: from 0 to {self.players - 1}.")
        return viewers
