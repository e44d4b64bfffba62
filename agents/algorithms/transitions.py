"""Each seat's transitions, from games in which the seats take turns.

A seat's transition runs from one of its decisions to its next, or to the end of the episode. So
whatever the other seats do in between is part of the environment.
"""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from uno_env import layout
from uno_env.support.arrays import Array

from ..models import calls
from ..models.model import Model
from ..models.transfer import to_device_together
from .decisions import Decisions
from .episodes import Endings, draw_costs, is_draw
from .games import TrainingGames
from .rows import Rows, join_rows, take_rows

# With `whole_episodes`, an episode is truncated after so many of the learner's decisions, and its
# game goes on as a new one. Games that stall would otherwise fill the memory, and teach nothing.
LONGEST_EPISODE = 512


@dataclass(eq=False)
class Transitions(Rows):
    """`n` transitions. Those of one seat in one episode are next to each other, in order of play.

    An episode is a game, or in a match one round. `transitions[rows]` selects some rows.

    Attributes:
        decisions: Where each transition begins, with its `observations` and `masks`.
        actions: `[n]`, the action that was taken, as the model's view numbers it.
        rewards: `[n]`. An episode's end pays 1 to the winning team and -1 / (teams - 1) to the
            others. A round of a match pays a part of that, by its points, and a truncated episode
            pays 0. A draw or a pass costs `draw_cost`, and more with over ten cards in hand.
        next_decisions: The same seat's next decision. At an episode's end it repeats `decisions`.
        dones: `[n]`, true where the episode ended, also if it was truncated.
        truncated: `[n]`, true where it ended without a winner.
    """

    decisions: Decisions
    actions: Tensor
    rewards: Tensor
    next_decisions: Decisions
    dones: Tensor
    truncated: Tensor

    # Set by `TransitionStream`, to spare `returns` a check that would wait for a GPU.
    is_known_whole = False

    def returns(self, discount: float = 1.0) -> Tensor:
        """Return each transition's discounted sum of rewards up to its episode's end, `[n]`.

        It needs whole episodes, as `learn` gets them in an algorithm with `whole_episodes`.
        """
        if not (self.is_known_whole or self._has_whole_episodes()):
            raise ValueError("returns need whole episodes, in order. Set whole_episodes = True")
        # Each return sums `reach` rewards so far, and its weight is that of the reward after those.
        returns = self.rewards.detach().clone()
        weights, reach = discount * (~self.dones).to(returns.dtype), 1
        while reach < len(returns):
            returns[:-reach] += weights[:-reach] * returns[reach:]
            weights[:-reach] = weights[:-reach] * weights[reach:]
            reach *= 2
        return returns

    def _has_whole_episodes(self) -> bool:
        """Whether each transition either ends its episode or is followed by its successor."""
        seen, dones = self.decisions, self.dones.numpy(force=True)
        goes_on = (np.diff(seen.games) == 0) & (np.diff(seen.seats) == 0) & ~seen.is_first[1:]
        return bool((dones | np.append(goes_on, False)).all())


class TransitionStream:
    """Plays the learner's actions in a batch of games, and joins its decisions into transitions.

    Attributes:
        waiting: The decisions of unfinished episodes that `completed` has held back, with their
            actions and rewards, or None. It is saved with the games.
    """

    def __init__(self, games: TrainingGames, model: Model, draw_cost: float):
        self._games, self._model, self._draw_cost = games, model, draw_cost
        self.waiting: tuple[Decisions, Array, Array] | None = None
        self._played: list[tuple[Decisions, Array, Array]] = []
        self._endings: list[Endings] = []

    def observe(self) -> Decisions:
        """Return the decision that each game waits for."""
        if hasattr(self._model, "remember"):
            raise calls.model_error(
                self._model,
                "has a learned memory, which stored transitions cannot train, since they lack the "
                "events that led to them. Use --algo ppo or mmd, or a model without remember.",
            )
        return self._games.decisions(self._model)

    def act(self, decisions: Decisions, actions: Array, rng: np.random.Generator) -> None:
        """Play legal `actions`, in the model's view, at the decisions that `observe` returned."""
        ids = decisions.viewed.action_ids
        raw = actions if ids is None else ids[decisions.games, actions].astype(np.int64)
        hand_sizes = decisions.compact[:, layout.HAND_SIZES].astype(np.float32)
        rewards = -draw_costs(self._draw_cost, hand_sizes) * is_draw(raw)
        _, rounds = self._games.step(raw, rng)
        self._played.append((decisions, actions, rewards))
        self._endings.append(rounds)

    def completed(self, whole_episodes: bool) -> Transitions:
        """Return the transitions that are new since the last call, or those of ended episodes."""
        table = join_rows([self.waiting, *self._played] if self.waiting else self._played)
        decisions, actions, rewards = table
        games, seats = decisions.games, decisions.seats
        ends, results, truncated = self._episodes_of(games, seats, whole_episodes)
        is_over = ends < len(self._endings)
        self._played, self._endings = [], []

        # Sort the decisions by trajectory, which is one seat's episode, so that each is followed by
        # its successor.
        trajectories = (ends * len(self._games.batch) + games) * self._games.batch.players + seats
        order = np.argsort(trajectories, kind="stable")
        is_last = np.append(np.diff(trajectories[order]) != 0, True)
        nexts = np.where(is_last, order, np.roll(order, -1))
        is_ready = is_over[order] if whole_episodes else is_over[order] | ~is_last
        self.waiting = take_rows(table, order[~is_ready])

        rows, dones = order[is_ready], is_last[is_ready]
        rewards = (rewards[rows] + dones * results[rows]).astype(np.float32)
        columns = actions[rows], rewards, dones, dones & truncated[rows]
        taken, paid, *flags = to_device_together(decisions.device, *columns)
        transitions = Transitions(decisions[rows], taken, paid, decisions[nexts[is_ready]], *flags)
        transitions.is_known_whole = whole_episodes
        return transitions

    def _episodes_of(
        self, games: Array, seats: Array, limits_length: bool
    ) -> tuple[Array, Array, Array]:
        """Return how the episode of each decision ended, the waiting ones first.

        That is the step of its end, what that paid the seat, and whether it was truncated. An
        episode that goes on has the number of steps for its end.
        """
        steps, count = len(self._endings), len(self._games.batch)
        first_ends = np.full((steps + 1, count), steps)
        for step in reversed(range(steps)):
            first_ends[step] = np.where(self._endings[step].ended, step, first_ends[step + 1])
        # The waiting decisions count as played at step 0.
        played_at = np.maximum(np.arange(len(games)) - (len(games) - steps * count), 0) // count
        ends = first_ends[played_at, games]

        at_end = np.minimum(ends, steps - 1), games
        shares = np.stack([each.shares for each in self._endings])[at_end]
        truncated = np.stack([each.cut_off for each in self._endings])[at_end]
        teams = self._games.teams[games]
        results = (self._games.team_shares(shares, seats, games) * teams - 1) / (teams - 1)
        if limits_length:
            lengths = np.bincount(games[ends == steps], minlength=count)
            is_too_long = (ends == steps) & (lengths[games] >= LONGEST_EPISODE)
            ends[is_too_long], truncated[is_too_long] = -1, True  # apart from any real end
        return ends, np.where(truncated, 0, results), truncated
