"""The games that a learner trains in, and how to get them back after an interruption."""

import functools
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from uno_env import GameBatch, Policy, Rules, UnoError
from uno_env.envs.opponents import OpponentPool
from uno_env.history import Context
from uno_env.policy import Adapter, wants_context
from uno_env.runner import PolicyRunner, copy_games
from uno_env.support.arrays import Array

from ..models import calls
from ..models.kernels.habits import TRAINED_HABITS
from ..models.memory import Memory
from ..models.model import Model
from ..players.styles import Styles, styles_by_seat
from .decisions import Decisions
from .episodes import Endings, Payouts

_MOST_MOVES_IN_A_ROW = 20_000
# A match lasts about one more round for so many points of its target.
_POINTS_A_ROUND = 60
# Advice and search begin in mid-game, with an empty memory. To prepare a model with `update_state`
# for that, its memory of each game is wiped once in so many decisions.
DECISIONS_BETWEEN_WIPES = 200
_WEIGHT_BITS = 24  # of a game's seed, which pick its entry of a weighted pool

# One `--opponent`: the players that it stands for, or none for self-play.
Entry: TypeAlias = Sequence[Policy]
SELF_PLAY = 0


def opponent_ids_of(pool: Sequence[Entry]) -> list[int]:
    """Return an opponent id for each entry of the pool: 0 for self-play, and otherwise from 1 up.

    An entry that is repeated has the same id each time.
    """
    others = list(dict.fromkeys(id(entry) for entry in pool if entry))
    return [1 + others.index(id(entry)) if entry else SELF_PLAY for entry in pool]


class TrainingGames:
    """A batch of games that always wait on the learner, who holds every seat or one team's.

    The games are spread over the `tables`, each a set of rules. A game's seed picks its entry of
    `pool`, by any `weights`, and one of that entry's players. A game is saved as its seed and its
    actions, which stay valid if the engine's state changes its layout, and which are checked as
    they are replayed.
    """

    def __init__(
        self,
        tables: Sequence[Rules],
        games: int,
        seed: int,
        pool: Sequence[Entry] = ((),),
        state_size: int = 0,
        threads: int = 1,
        weights: Sequence[float] | None = None,
    ):
        everyone = [player for entry in pool for player in entry]
        events = bool(state_size) or any(map(wants_context, everyone))
        self.batch = GameBatch(
            list(tables), games, seed, reward="points", skip_forced=True, events=events,
            threads=threads,
        )  # fmt: skip
        self._copies: GameBatch | None = None
        self._threads = threads
        self.memory = Memory(state_size)  # the learner's
        self._learner = PolicyRunner(Adapter(self.memory), self.batch) if state_size else None
        self._opponents = OpponentPool(everyone, games) if everyone else None
        self._entry_sizes = np.array([len(entry) for entry in pool])
        self._entry_ids = np.array(opponent_ids_of(pool))
        self._thresholds = None if weights is None else np.cumsum(weights)[:-1] / sum(weights)
        self.opponent_ids = np.full(games, self._entry_ids[0])
        rows = np.arange(games)
        self.table_ids = rows % len(tables)
        self.players = players = np.array([table.players for table in tables])[self.table_ids]
        self._learner_seats = rows // len(tables) % players
        self._payouts = Payouts(tables, self.table_ids)
        self.teams = self._payouts.teams
        self.has_matches = any(table.target_score for table in tables)
        # Since `take_totals`: the learner's decisions, ended games, and those without a winner.
        self._totals = np.zeros(3, np.int64)
        self._styles, self._styles_id = None, -1
        for entry, opponent_id in zip(pool, self._entry_ids, strict=True):
            if entry and isinstance(entry[0], Styles):
                self._styles, self._styles_id = entry[0], opponent_id
        rounds = np.array([1 + (each.target_score or 0) / _POINTS_A_ROUND for each in tables])
        self._relative_lengths = rounds[self.table_ids] * players / 2  # a round of two is 1
        self._actions = np.zeros((games, 64), np.int8)
        self._lengths = np.zeros(games, np.int64)
        self._has_moved = np.zeros((games, self.batch.players), np.bool_)  # in this episode
        self._let_opponents_move(np.random.default_rng(seed), *self._no_endings(games))

    @property
    def role_count(self) -> int:
        """The number of `roles` other than 0, or 0 if all games have the same opponent."""
        return 2 * int(self._entry_ids.max()) if len(set(self._entry_ids)) > 1 else 0

    def roles(self, rows: Array, critic_sees_habits: bool) -> Array:
        """Return a role for each seat of these games, which tells the critic whom it faces.

        It is 2k - 1 for the opponent with id k, 2k for the learner against it, and 0 in self-play.
        A critic that sees the habits of `styles` needs no role for that opponent.
        """
        game_of_seat, is_opponent = self._seats(rows)
        opponent_ids = self.opponent_ids[rows[game_of_seat]]
        is_known = critic_sees_habits & (opponent_ids == self._styles_id)
        return np.where(is_known, 0, 2 * opponent_ids - is_opponent)

    def rows_due(self, period: int) -> Array:
        """Return the games whose count of moves, offset by the seed, is a multiple of `period`."""
        offsets = self.batch.seeds.view(np.int64) >> 40
        return np.flatnonzero((offsets + self._lengths) % period == 0)

    def habits(self, rows: Array) -> Array:
        """Return the habits of each game's scripted style, or zeros, `[rows, habits]`."""
        habits = np.zeros((len(rows), TRAINED_HABITS), np.float32)
        if self._styles is not None:
            is_style = self.opponent_ids[rows] == self._styles_id
            seeds = self.batch.seeds[rows[is_style]]
            habits[is_style] = self._styles.habits(seeds)[:, :TRAINED_HABITS]
        return habits

    def styles_by_seat(self, rows: Array) -> Array:
        """Return for each seat of these games whether it is scripted, and its game's habits."""
        game_of_seat, is_opponent = self._seats(rows)
        return styles_by_seat(self.habits(rows).take(game_of_seat, 0), is_opponent)

    @property
    def is_reference(self) -> Array:
        """A mask of the self-play games or, if the pool has none, of those of its first entry."""
        mask: Array = self.opponent_ids == self._entry_ids.min()
        return mask

    @property
    def can_be_copied(self) -> Array:
        """A mask of the games that afterstates may copy: self-play, and those against styles.

        Other opponents cost too much to ask on copies, or would lose track of them.
        """
        copyable: Array = (self.opponent_ids == SELF_PLAY) | (self.opponent_ids == self._styles_id)
        return copyable

    def learner_context(self) -> Context | None:
        return self._learner.context(np.arange(len(self.batch))) if self._learner else None

    def decisions(self, model: Model) -> Decisions:
        """Observe every game for `model`, and advance its memory unless that is a learned one."""
        compact, masks = self.batch.observe(compact=True)
        rows, seats, states = np.arange(len(masks)), self.batch.to_move, None
        if not hasattr(model, "remember") and (context := self.learner_context()):
            states = self.memory.advance(model, context)
            wiped = self.rows_due(DECISIONS_BETWEEN_WIPES)
            states[wiped] = model.without_past(states[wiped])
            self.memory.keep(context.keys[wiped], states[wiped])
        is_first = ~self._has_moved[rows, seats]
        of_model = type(model).__name__, model.view, calls.device_of(model)
        return Decisions(rows, seats, is_first, compact, masks, states, *of_model)

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Endings, Endings]:
        """Play the learner's actions and any replies, and return the games and rounds that ended.

        The two differ only in a match.
        """
        games, rounds = self._no_endings(len(actions))
        rows = np.arange(len(actions))
        self._has_moved[rows, self.batch.to_move] = True
        self._play(games, rounds, actions, rows)
        self._let_opponents_move(rng, games, rounds)
        self._has_moved[rounds.ended] = False
        self._totals += len(actions), games.ended.sum(), games.cut_off.sum()
        return games, rounds

    def take_totals(self) -> Array:
        """Return and reset the counts of steps, of ended games, and of those without a winner."""
        totals, self._totals = self._totals, np.zeros_like(self._totals)
        return totals

    def team_shares(self, shares: Array, seats: Array, rows: Array | slice = slice(None)) -> Array:
        """Sum `shares`, `[..., games, seats]`, over the team of one seat in each of `rows`."""
        is_in_team = (seats[..., None] - np.arange(shares.shape[-1])) % self.teams[rows, None] == 0
        summed: Array = (shares * is_in_team).sum(axis=-1)
        return summed

    def afterstates(
        self, rows: Array, actions: Array, rng: np.random.Generator
    ) -> tuple[GameBatch, Endings]:
        """Play `actions` and any replies on copies of `rows`. Return those, and the ended rounds.

        The copies are the first games of a batch that the next call uses again.
        """
        if self._copies is None or len(self._copies) < len(rows):
            self._copies = GameBatch(
                self.batch.tables, len(rows) + len(self.batch) // 4, 0, reward="points",
                auto_reset=False, skip_forced=True, threads=self._threads,
            )  # fmt: skip
        copies, copy_rows = self._copies, np.arange(len(rows))
        copy_games(self.batch, rows, copies)
        games, rounds = self._no_endings(len(rows))
        while True:
            stepped = copies.step(actions, copy_rows)
            self._payouts.pay(games, rounds, rows[copy_rows], copy_rows, copies, *stepped)
            copy_rows = copy_rows[
                (self.opponent_ids[rows[copy_rows]] != SELF_PLAY) & ~rounds.ended[copy_rows]
            ]
            if len(copy_rows):
                copy_rows = copy_rows[self._is_opponent(rows[copy_rows], copies.to_move[copy_rows])]
            if self._styles is None or not len(copy_rows):
                return copies, rounds
            actions = self._styles.make_runner(copies).choose(copy_rows, rng, lambda _: ())

    def saved(self) -> dict[str, Array]:
        """Return the arrays that `restore` needs: seeds, actions so far, and networks' memories."""
        played = np.arange(self._actions.shape[1]) < self._lengths[:, None]
        seeds = self.batch.seeds.view(np.int64)
        saved: dict[str, Array] = {
            "seeds": seeds,
            "lengths": self._lengths.copy(),
            "actions": self._actions[played],
            "has_moved": self._has_moved.copy(),
        }
        for name, (runner, memory) in self._memories().items():
            runner.forget_finished()
            saved[f"{name}_seats"] = runner.keys != 0
            saved[f"{name}_states"] = memory.recall(runner.keys[runner.keys != 0])
        return saved

    def restore(self, saved: Mapping[str, Array]) -> None:
        """Bring back the games that `saved` returned, by replaying their actions."""
        lengths = saved["lengths"]
        starts = lengths.cumsum() - lengths
        self.batch.reset(saved["seeds"].view(np.uint64))
        self._lengths[:], self._has_moved[:] = 0, saved.get("has_moved", False)
        memories = self._memories()
        for runner, _ in memories.values():
            runner.forget_all()
        for step in range(lengths.max()):
            rows = np.flatnonzero(lengths > step)
            for name, (runner, _) in memories.items():  # to advance its cursor in the events
                runner.context(rows[saved[f"{name}_seats"][rows, self.batch.to_move[rows]]])
            self._apply(saved["actions"][starts[rows] + step], rows)
        for name, (runner, memory) in memories.items():
            memory.keep(runner.keys[saved[f"{name}_seats"]], saved[f"{name}_states"])
        self._assign_opponents(np.arange(len(lengths)))

    def _seats(self, rows: Array) -> tuple[Array, Array]:
        """Return each seat's game, as an index into `rows`, and whether an opponent holds it."""
        game_of_seat, seats = np.nonzero(np.arange(self.batch.players) < self.players[rows, None])
        return game_of_seat, self._is_opponent(rows[game_of_seat], seats)

    def _is_opponent(self, rows: Array, seats: Array) -> Array:
        is_other_team = (seats - self._learner_seats[rows]) % self.teams[rows] != 0
        held: Array = is_other_team & (self.opponent_ids[rows] != SELF_PLAY)
        return held

    def _no_endings(self, count: int) -> tuple[Endings, Endings]:
        return Endings(count, self.batch.players), Endings(count, self.batch.players)

    def _memories(self) -> dict[str, tuple[PolicyRunner, Memory]]:
        """Return the runner and memory of each network that has one, by its name in a checkpoint.

        Their states came from earlier weights, so a replay cannot give them back. Any other player
        reads its games' events again from the start, under new keys.
        """
        found = {"learner": (self._learner, self.memory)} if self._learner else {}
        for index, each in self._opponents.runners(self.batch).items() if self._opponents else ():
            memory = getattr(each.player.policy, "memory", None)
            if each.player.wants_context and isinstance(memory, Memory):
                found[f"opponent{index}"] = each, memory
        return found

    def _assign_opponents(self, rows: Array) -> None:
        """Set the opponent of each of these games from its seed.

        A game against a style becomes self-play once that style's step to switch has come.
        """
        if self._opponents is None:
            return
        seeds = self.batch.seeds[rows].view(np.int64)
        if self._thresholds is None:
            draws, entries = np.divmod(seeds >> 16, len(self._entry_sizes))
        else:
            draws, bits = np.divmod(seeds >> 16, 2**_WEIGHT_BITS)
            entries = self._thresholds.searchsorted(bits / 2**_WEIGHT_BITS, side="right")
        opponent_ids, sizes = self._entry_ids[entries], self._entry_sizes[entries]
        firsts = (self._entry_sizes.cumsum() - self._entry_sizes)[entries]
        self._opponents.assign(rows, firsts + draws % np.maximum(sizes, 1))
        if self._styles is not None:
            has_switched = (
                self._lengths[rows]
                >= self._styles.switch_steps(seeds) * self._relative_lengths[rows]
            )
            opponent_ids[has_switched & (opponent_ids == self._styles_id)] = SELF_PLAY
        self.opponent_ids[rows] = opponent_ids

    def _apply(self, actions: Array, rows: Array) -> tuple[Array, Array]:
        """Step these games, and log the actions for `saved`."""
        points, ended = self.batch.step(actions, rows)
        if self._lengths.max() == self._actions.shape[1]:
            self._actions = np.concatenate([self._actions, np.zeros_like(self._actions)], axis=1)
        self._actions[rows, self._lengths[rows]] = actions
        self._lengths[rows] = np.where(ended, 0, self._lengths[rows] + 1)
        return points, ended

    def _play(self, games: Endings, rounds: Endings, actions: Array, rows: Array) -> None:
        points, ended = self._apply(actions, rows)
        self._payouts.pay(games, rounds, rows, rows, self.batch, points, ended)

    def _let_opponents_move(
        self, rng: np.random.Generator, games: Endings, rounds: Endings
    ) -> None:
        if self._opponents is None:
            return
        rows, play = np.arange(len(self.batch)), functools.partial(self._play, games, rounds)
        for _ in range(_MOST_MOVES_IN_A_ROW):
            self._assign_opponents(rows)
            rows = rows[self.opponent_ids[rows] != SELF_PLAY]
            movers = self.batch.to_move  # the learner holds its whole team
            seats = movers - (movers - self._learner_seats) % self.teams
            rows = self._opponents.move(self.batch, seats % self.players, rows, rng, play)
            if not len(rows):
                return
        raise UnoError("Games end before the learner gets a choice. Raise max_turns or hand_size.")
