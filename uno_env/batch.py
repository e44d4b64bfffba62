"""`GameBatch`: thousands of games that are observed and stepped together, as arrays."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .actions import ACTION_COUNT, PHASE_OVER, PHASES, PRIVATE_PHASES
from .cards import CARD_COUNT
from .engine import loops
from .engine.batch_log import NO_ENDS, NO_LOG, BatchLog, run_logged
from .engine.options import blank_record
from .engine.records import as_records, new_memory, resized_record
from .engine.rng import GOLDEN_GAMMA
from .engine.shaping import add_shaping
from .engine.state import BEHAVIORS, NOBODY, OUTCOME
from .game import NO_STACKED_CARDS, Game
from .history import Context, Event, first_key, named_events, no_history
from .layout import OBSERVATION_SIZE
from .rules import Rules, RulesLike
from .support.arrays import Array, check_buffer, checked_seed, flat_array, whole_numbers
from .support.errors import IllegalActionError, UnoError, choose, quoted, whole_number
from .support.recycling import Recycler
from .support.threads import run_in_parts

MAX_GAMES = 2**20
MAX_THREADS = 1024
REWARDS = ("win", "points", "shaped")
_SETTINGS = ("reward", "auto_reset", "skip_forced", "threads", "events")
_NEW_EVENTS, _CONTEXTS = range(2)  # `new_events` and `context` each have their own cursors
_RENEWAL_BITS = 42  # a renewed context key is 2**42 higher than before
# From this many games on, their observations would push the games out of the processor's caches.
_MANY_GAMES = 8192
_IS_PRIVATE = np.isin(range(len(PHASES)), PRIVATE_PHASES)
_INT8, _FLOAT32 = np.dtype(np.int8), np.dtype(np.float32)


def checked_reward(reward: object) -> str:
    """Check the `reward` setting, and return it as one of `REWARDS`."""
    return choose("reward", reward, REWARDS)


class Outcomes(NamedTuple):
    """The results of finished games, as `GameBatch.outcomes` returns them.

    Attributes:
        winner: `[games]`, the winning seat, or -1 for a truncated game.
        rounds: `[games]`, the number of rounds finished.
        scores: `[games, players]`, the final scores.
        points: `[games, players]`, the points that each seat won by going out. They equal `scores`
            unless the lowest total wins or partners share a score.
        behavior: `[games, players]` counts of each seat's chances and choices, by name, such as
            `could_challenge` and `challenged`.
    """

    winner: Array
    rounds: Array
    scores: Array
    points: Array
    behavior: dict[str, Array]


class GameBatch:
    """Many games that step together. Each has its own random state, so none depends on the others.

    Methods that take `rows` work on those games only. `rows` is an array of indices, one bool for
    each game, or None for all games. In the shapes of results, `n` is the number of games chosen.

    Args:
        rules: A preset's name, a rule file, a dict of options or a `Rules`. Given a list of these,
            game `i` is played under `rules[i % len(rules)]`.
        games: The number of games, at most 1,048,576.
        seed: One number for the batch, one for each game (which then deals as `Game` does with that
            seed), or None for a fresh one.
        reward: `"win"` pays the winner 1 when the game ends. `"points"` pays each round's points
            over 100. `"shaped"` adds the change in a seat's lead at every step, and sums to
            `"win"` over a game that has a winner. All are zero-sum.
        auto_reset: Whether `step` deals a finished game again. Otherwise it waits for `reset`.
        skip_forced: Whether `step` also takes each following decision that has one legal action.
        threads: The most threads to use. Each gets at least 512 games.
        events: Whether to keep the event log that `events`, `new_events` and `context` read.
        **options: Fields of `Rules` to override at every table, such as `players=4`.

    Attributes:
        games: The number of games.
        players: The number of seats at the largest table.
        tables: The given rules, as a tuple of `Rules`.

    Raises:
        UnoError: If a setting, or an argument of any method, is invalid.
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
        self._reward = reward = checked_reward(reward)
        self._auto_reset, self._skip_forced = bool(auto_reset), bool(skip_forced)
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._rows = np.arange(self.games)
        self._default_seats = np.full(self.games, NOBODY)
        self._memory = new_memory(self.games, self.players)
        self._records = as_records(self._memory)
        for first, table in enumerate(self.tables):
            blank = resized_record(blank_record(table), self.players)
            self._memory[first :: len(self.tables)] = blank
        self._outcomes = np.zeros((self.games, self.players), OUTCOME)
        self._outcomes["winner"] = NOBODY
        self._shaping_paid = np.zeros((self.games, self.players if reward == "shaped" else 0))
        self._logs = BatchLog(self._records["players"].copy()) if events else None
        self._first_key, self._recycler = first_key(), Recycler()
        self.reset(seed)

    @classmethod
    def from_games(cls, games: Sequence[Game], **settings: Any) -> "GameBatch":
        """Make a batch that goes on from copies of the given games, each under its own rules.

        Args:
            games: A list of at least one `Game`.
            **settings: `reward`, `auto_reset`, `skip_forced`, `threads` or `events`.

        Returns:
            A batch whose row `i` is a copy of `games[i]`.
        """
        if not isinstance(games, Sequence) or {type(game) for game in games} != {Game}:
            raise UnoError(f"games must be a list of at least one Game, not {quoted(games)}.")
        settings = {choose("setting", name, _SETTINGS): value for name, value in settings.items()}
        batch = cls([game.rules for game in games], len(games), 0, **settings)
        for row, game in enumerate(games):
            batch._start_from(game, batch._rows[row : row + 1])
        return batch

    @property
    def rules(self) -> Rules:
        """The first game's rules, which are every game's unless a list was given."""
        return self.tables[0]

    @property
    def to_move(self) -> NDArray[np.int64]:
        """The seat that is to move in each game, `[games]`."""
        return self._records["to_move"].copy()

    @property
    def over(self) -> NDArray[np.bool_]:
        """Whether each game has ended and waits for `reset`, `[games]`."""
        return np.asarray(self._records["phase"] == PHASE_OVER)

    @property
    def seeds(self) -> NDArray[np.uint64]:
        """The seed with which `Game` would deal each game now in play, `[games]`."""
        return self._records["seed"].copy()

    @property
    def hands(self) -> NDArray[np.int8]:
        """A live, read-only view of all hands as counts of each card, `[games, players, 60]`.

        This is hidden information: give it to a critic, never to a player.
        """
        hands = self._records["seats"]["hand"][..., :CARD_COUNT]
        hands.flags.writeable = False
        return hands

    @property
    def known(self) -> NDArray[np.int8]:
        """A live, read-only view of the cards that each seat knows another to hold, for critics.

        The shape is `[games, owner, viewer, 60]`, and an entry counts the copies of one card.
        """
        known = self._records["known"][..., :CARD_COUNT]
        known.flags.writeable = False
        return known

    @property
    def was_bluff(self) -> NDArray[np.bool_]:
        """Whether each game's latest Wild Draw Four was a bluff, `[games]`: for critics only."""
        flags: NDArray[np.bool_] = self._records["was_bluff"] != 0
        return flags

    def reset(self, seed: ArrayLike | None = None, rows: ArrayLike | None = None) -> None:
        """Deal new games.

        Args:
            seed: One number, from which each row derives its own seed; `[n]` numbers, one for each
                chosen game; or None for a fresh one.
            rows: The games to deal again; by default all.
        """
        chosen = self._checked_rows(rows)
        if isinstance(seed, list | tuple):
            # NumPy would turn a list of small and huge ints into floats.
            seeds = np.array([checked_seed(each) for each in seed], np.uint64)
        elif np.ndim(seed) == 0:  # type: ignore[arg-type]
            seeds = np.uint64(checked_seed(seed)) + chosen.astype(np.uint64) * GOLDEN_GAMMA
        else:
            seeds = np.asarray(seed)
        if (whole_numbers("seed", seeds, len(chosen)) < 0).any():
            raise UnoError("A seed must not be negative.")
        self._deal(chosen, seeds.astype(np.uint64))

    def observe(
        self,
        rows: ArrayLike | None = None,
        seats: ArrayLike | None = None,
        *,
        compact: bool = False,
        out: tuple[Array, Array] | None = None,
    ) -> tuple[Array, NDArray[np.int8]]:
        """Return an observation and an action mask for one seat of each game.

        Args:
            rows: The games to observe; by default all.
            seats: `[n]`, the observing seat in each game; by default the seat to move.
            compact: Whether to give int8 observations, before their scaling by `layout.UNITS`.
            out: Contiguous `(observations, masks)` buffers to fill, in place of new arrays.

        Returns:
            The observations, `[n, 494]` float32 or int8, and the masks, `[n, 79]` int8. A mask has
            1 for each legal action, and is all zero for a seat that is not to move.
        """
        chosen = self._checked_rows(rows)
        viewers = self._checked_seats(seats, chosen)
        if out is not None:
            if not isinstance(out, list | tuple) or len(out) != 2:
                raise UnoError("out must be two buffers: (observations, masks).")
            dtype = np.int8 if compact else np.float32
            check_buffer("observations", out[0], (len(chosen), OBSERVATION_SIZE), dtype)
            check_buffer("masks", out[1], (len(chosen), ACTION_COUNT), np.int8)
        return self._observe(chosen, viewers, compact, out)

    def step(
        self, actions: ArrayLike, rows: ArrayLike | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Take one action in each game, for the seat that is to move.

        Args:
            actions: `[n]` action ids.
            rows: The games to step; by default all. Indices must be in rising order.

        Returns:
            Every seat's reward, `[n, players]` float32, and whether each game ended, `[n]` bool.
            `outcomes` says how a game ended.

        Raises:
            IllegalActionError: If any action is illegal. No game has then moved.
        """
        chosen = self._checked_rows(rows, must_rise=True)
        ids = whole_numbers("actions", actions, len(chosen)).astype(np.int64)
        if len(chosen) < _MANY_GAMES:  # too few to wake a thread for
            self._check_actions(chosen, ids)
        else:
            self._in_parts(self._check_actions, chosen, ids)
        rewards = np.zeros((len(chosen), self.players))
        done = np.empty(len(chosen), np.bool_)
        self._step(chosen, ids, rewards, done)
        return rewards.astype(np.float32), done

    def outcomes(self, rows: ArrayLike | None = None) -> Outcomes:
        """Return the result of the last game to finish in each row.

        Args:
            rows: The rows to report, such as the `done` of a step of all games; by default all.

        Returns:
            An `Outcomes` of `[n]` and `[n, players]` arrays. A row in which no game has finished
            has the winner -1 and zeros.
        """
        chosen, kept = self._checked_rows(rows), self._outcomes
        behavior = kept["behavior"][chosen]
        return Outcomes(
            winner=kept["winner"][chosen, 0],
            rounds=kept["rounds"][chosen, 0],
            scores=kept["score"][chosen],
            points=kept["points"][chosen],
            behavior={name: behavior[..., kind] for kind, name in enumerate(BEHAVIORS)},
        )

    def events(
        self,
        rows: ArrayLike | None = None,
        seats: ArrayLike | None = None,
        *,
        finished: bool = False,
    ) -> NDArray[np.int32]:
        """Return the events that one seat of each game has seen since that game began.

        Args:
            rows: The games to read; by default all.
            seats: `[n]`, the viewing seat in each game; by default the seat to move.
            finished: Whether to read the last game to finish in each row, not the one in play.

        Returns:
            `[n, events, 6]` int32, padded with zeros. `uno_env.events` describes the columns.

        Raises:
            UnoError: If the batch was made without `events=True`.
        """
        return self._checked_logs().read(*self._viewers(rows, seats), finished=finished)

    def new_events(
        self, rows: ArrayLike | None = None, seats: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """Return the events of each current game since this method was last called for the seat.

        Args:
            rows: The games to read; by default all.
            seats: `[n]`, the viewing seat in each game; by default the seat to move.

        Returns:
            `[n, events, 6]` int32, padded with zeros, in the form of `events`.

        Raises:
            UnoError: If the batch was made without `events=True`.
        """
        return self._checked_logs().read_new(*self._viewers(rows, seats), _NEW_EVENTS)

    def context(self, rows: ArrayLike | None = None) -> Context:
        """Return the `Context` of the seats to move, for a player with `wants_context = True`.

        Args:
            rows: The games in which the player is to act; by default all.

        Returns:
            The fourth argument of the player's `act`, with `n` rows. Its `new_events` are those
            since the last call for the same seat, so call this once for each decision.

        Raises:
            UnoError: If the batch was made without `events=True`.
        """
        logs = self._checked_logs()
        chosen, seats = self._viewers(rows, None)
        new_events = logs.read_new(chosen, seats, _CONTEXTS)
        games_begun, lengths = logs.games_begun[chosen], logs.cursors[chosen, _CONTEXTS, seats]
        if len(self.tables) == 1:
            tables = [self.rules] * len(chosen)
        else:
            tables = [self.tables[table] for table in (chosen % len(self.tables)).tolist()]

        def history(row: int) -> list[Event]:
            one = [whole_number("row", row, 0, len(chosen) - 1)]
            if logs.games_begun[chosen[row]] != games_begun[row]:
                raise UnoError("That game is over. Call context.history(row) inside act.")
            (seen,) = logs.read(chosen[one], seats[one], lengths[one])
            return named_events(seen, int(seats[row]), tables[row])

        return Context(self._keys(chosen, seats), seats.copy(), new_events, tables, history)

    def game(self, row: int) -> Game:
        """Return an independent copy of the game at index `row`, as a `Game`.

        The copy has a history only if the batch was made with `events=True`.
        """
        row = whole_number("row", row, 0, self.games - 1)
        log = NO_LOG if self._logs is None else self._logs.words(row)
        table = self._table(row)
        return Game._from_record(table, resized_record(self._memory[row], table.players), log)

    def __len__(self) -> int:
        return self.games

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_records": None, "_outcomes": self._outcomes.view(np.uint8)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        memory = new_memory(state["games"], state["players"])
        memory[:] = state["_memory"]
        self.__dict__ = state | {
            "_memory": memory,
            "_records": as_records(memory),
            "_outcomes": state["_outcomes"].copy().view(OUTCOME),
            "_first_key": first_key(),
        }
        if self._logs is not None:  # a copy has new keys, so its contexts start over
            self._logs = copy.deepcopy(self._logs)
            self._logs.cursors[:, _CONTEXTS] = 0

    def _deal(self, rows: Array, seeds: Array) -> None:
        """Deal new games in `rows`. Like `_observe` and `_step`, it expects checked arrays."""

        def deal(rows: Array, seeds: Array, *log: Any) -> tuple[int, int]:
            return loops.deal_games(self._memory, rows, seeds, NO_STACKED_CARDS, *log)

        if self._logs is None:
            deal(rows, seeds, NO_LOG, 0, NO_ENDS)
        else:
            self._logs.add(rows, *run_logged(deal, rows, seeds))
        if self._shaping_paid.size:
            self._shaping_paid[rows] = 0

    def _observe(
        self, rows: Array, seats: Array, compact: bool, out: tuple[Array, Array] | None = None
    ) -> tuple[Array, Array]:
        count = len(rows)
        dtype, is_large = _INT8 if compact else _FLOAT32, count >= _MANY_GAMES
        if out is None:
            empty = self._recycler.empty if is_large else np.empty
            out = empty((count, OBSERVATION_SIZE), dtype), np.empty((count, ACTION_COUNT), _INT8)
        observations, masks = out
        observe: Any = loops.observe_compactly if compact else loops.observe_games
        streams = () if compact else (is_large,)
        if self._threads == 1:
            observe(self._memory, rows, seats, observations, masks, *streams)
        else:
            arrays = rows, seats, observations, masks
            self._in_parts(lambda *part: observe(self._memory, *part, *streams), *arrays)
        return observations, masks

    def _step(self, rows: Array, actions: Array, rewards: Array, done: Array) -> None:
        """Step the games, adding to `rewards` and filling `done`. It may overwrite `actions`."""
        arrays = rows, actions, rewards, done
        if self._threads > 1:
            self._step_in_parts(*arrays)
        elif self._logs is None:
            self._step_games(*arrays)
        else:
            self._logs.add(rows, *run_logged(self._step_games, *arrays), done)
        if self._shaping_paid.size:
            add_shaping(self._memory, self._outcomes, rows, done, self._shaping_paid, rewards)

    def _step_games(
        self, rows: Array, actions: Array, rewards: Array, done: Array,
        log: Array = NO_LOG, used: int = 0, ends: Array = NO_ENDS,
    ) -> tuple[int, int]:  # fmt: skip
        return loops.step_games(
            self._memory, self._outcomes, rows, actions, rewards, done,
            self._reward == "points", self._skip_forced, self._auto_reset, log, used, ends,
        )  # fmt: skip

    def _step_in_parts(self, *arrays: Array) -> None:
        """Run `_step_games` on the batch's threads. Their events are stored once all are done."""
        if self._logs is None:
            self._in_parts(self._step_games, *arrays)
            return
        parts = []

        def step(rows: Array, actions: Array, rewards: Array, done: Array) -> None:
            parts.append((rows, *run_logged(self._step_games, rows, actions, rewards, done), done))

        self._in_parts(step, *arrays)
        for part in parts:
            self._logs.add(*part)

    def _in_parts(self, work: Callable[..., object], *arrays: Array) -> None:
        """Call `work` on matching slices of `arrays`, spread over the batch's threads."""

        def run(part: slice) -> None:
            work(*[each[part] for each in arrays])

        run_in_parts(run, len(arrays[0]), self._threads)

    def _check_actions(self, rows: Array, actions: Array) -> None:
        if (index := loops.first_illegal(self._memory, rows, actions)) != NOBODY:
            self._refuse(rows[index], actions[index])

    def _refuse(self, row: int, action: int) -> None:
        """Raise the `IllegalActionError` that `Game.step` gives for this action, with its row."""
        try:
            self.game(row).step(int(action))
        except IllegalActionError as error:
            raise IllegalActionError(f"Game {row}: {error}") from None

    def _keep_events(self) -> None:
        """Turn the event log on. Games in play get histories that begin at their positions."""
        if self._logs is None:
            self._logs = BatchLog(self._records["players"].copy())
            emit = functools.partial(loops.emit_positions, self._memory)
            self._logs.add(self._rows, *run_logged(emit, self._rows))

    def _checked_logs(self) -> BatchLog:
        """Return the event log, or raise if the batch keeps none."""
        if self._logs is None:
            raise no_history()
        return self._logs

    def _keys(self, rows: Array | None = None, seats: Array | None = None) -> Array:
        """Return the context keys of the given rows and seats, or all as `[games, players]`."""
        if rows is None or seats is None:
            rows, seats = self._rows[:, None], np.arange(self.players)
        logs = self._checked_logs()
        games = logs.games_begun[rows] * self.games + rows
        key_renewals = logs.key_renewals[rows, seats] << _RENEWAL_BITS
        keys: Array = self._first_key + games * self.players + seats + key_renewals
        return keys

    def _renew_keys(self, rows: Array, seats: Array) -> None:
        """Give these seats new context keys, so that their next contexts have all events again."""
        self._checked_logs().key_renewals[rows, seats] += 1
        self._checked_logs().cursors[rows, _CONTEXTS, seats] = 0

    def _viewers(self, rows: ArrayLike | None, seats: ArrayLike | None) -> tuple[Array, Array]:
        """Return the checked rows and seats. The seats default to those that are to move."""
        if rows is None and seats is None:
            return self._rows, self.to_move
        chosen = self._checked_rows(rows)
        if seats is None:
            return chosen, self._records["to_move"][chosen]
        return chosen, self._checked_seats(seats, chosen)

    def _are_private(self, rows: Array) -> Array:
        """Return whether each game is in one of the `PRIVATE_PHASES`."""
        are_private: Array = _IS_PRIVATE.take(self._records["phase"][rows])
        return are_private

    def _table(self, row: int) -> Rules:
        return self.tables[row % len(self.tables)]

    def _waiting_for_others(self, rows: Array, seats: Array) -> Array:
        """Return the unfinished games among `rows` in which `seats[row]` is not to move."""
        waiting = np.empty_like(rows)
        return waiting[: loops.find_waiting(self._memory, rows, seats, waiting)]

    def _start_from(self, game: Game, rows: Array) -> None:
        """Put a copy of `game` in each of `rows`, whose rules must be the game's."""
        if self._logs is not None:
            if not game._used:
                raise no_history()
            self._logs.begin(rows, game._log[: game._used])
        self._memory[rows] = resized_record(game._memory[0], self.players)
        self._shaping_paid[rows] = 0

    def _checked_rows(self, rows: ArrayLike | None, must_rise: bool = False) -> Array:
        if rows is None:
            return self._rows
        rows = flat_array("rows", rows, None)
        if rows.dtype.kind == "b":
            return flat_array("rows, as bools,", rows, self.games).nonzero()[0]
        chosen = whole_numbers("rows", rows, None).astype(np.int64)
        exist, rise = loops.check_rows(chosen, self.games)
        if not exist:
            raise UnoError(f"rows must be from 0 to {self.games - 1}.")
        if must_rise and not rise:
            raise UnoError("The rows to step must be in rising order, each at most once.")
        return chosen

    def _checked_seats(self, seats: ArrayLike | None, rows: Array) -> Array:
        """Validate `seats`. None gives NOBODY in each row, which stands for the seat to move."""
        if seats is None:
            if len(rows) > self.games:  # rows may repeat
                return np.full(len(rows), NOBODY)
            return self._default_seats[: len(rows)]
        viewers = whole_numbers("seats", seats, len(rows)).astype(np.int64)
        if not loops.are_seated(self._memory, rows, viewers):
            raise UnoError(f"seats must be at the table: from 0 to {self.players - 1}.")
        return viewers
