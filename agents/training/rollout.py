"""Playing with the current policy, and turning the play into minibatches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from uno_env import layout
from uno_env.actions import DRAW, PASS
from uno_env.cards import MAX_PLAYERS

from ..players.critic import Seats, describe_seats
from ..players.network import Decisions, Network, describe, sample_places
from ..players.protocols import Array
from .advantages import lambda_returns, mover_advantages
from .arena import Arena
from .hardware import Download, Stopwatch, fastest_precision
from .settings import PPOSettings
from .values import GAME, ROUND, ValueHeads

# Past this many cards, the cost of a draw grows with the square of the hand. Where hands can be
# swapped, both seats would otherwise hoard the whole deck and wait each other out.
USUAL_HAND = 10


class Minibatch(NamedTuple):
    """One decision from each game of an arena. They are independent, so nothing is shuffled."""

    decisions: Decisions
    seats: Seats
    movers: Tensor
    places: Tensor  # of the moves taken
    log_probabilities: Tensor
    advantages: Tensor
    value_targets: Tensor  # by head and seat


class Trace:
    """What happens in one arena during one rollout."""

    def __init__(
        self, arena: Arena, network: Network, heads: ValueHeads, horizon: int, watch: Stopwatch
    ):
        self.arena, self._network, self._heads, self._watch = arena, network, heads, watch
        self._device = network.move.weight.device
        shape = (horizon + 1, len(arena.batch))
        self._decisions: list[Decisions] = []
        self._seats: list[Seats] = []
        self._hand_sizes = np.empty(shape, np.float32)
        self._movers = np.empty(shape, np.int64)
        self._values = np.empty((len(heads), *shape, MAX_PLAYERS), np.float32)
        self._results = np.empty_like(self._values[:, 1:])
        self._places = np.empty_like(self._movers[1:])
        self._log_probabilities = np.empty(self._places.shape, np.float32)
        self._actions = np.empty_like(self._places)
        self._ended = np.empty((len(heads), *self._places.shape), np.bool_)

    def count_games(self) -> tuple[int, int]:
        """How many ended, and how many of those had no winner."""
        shares = self._results[GAME][self._ended[GAME]]
        return len(shares), int((shares.max(axis=1) < 1).sum())

    def ask(self, step: int) -> None:
        """Send the network the decisions that are due, without waiting for its answer."""
        with self._watch("environment"):
            batch = self.arena.batch
            seen, masks = batch.observe(compact=True)
            self._hand_sizes[step] = seen[:, layout.HAND_SIZES]
            self._movers[step] = movers = batch.to_move
        with self._watch("inference"), torch.no_grad(), fastest_precision(self._device):
            seats = describe_seats(batch, np.arange(len(batch)), seen, self._device)
            answers = [self._heads(seats).exp().flatten(1)]
            if step < len(self._places):
                decisions = describe(seen, masks, batch.hands, movers, self._device)
                self._decisions.append(decisions)
                self._seats.append(seats)
                answers.append(
                    self._network.log_policy(decisions, self._network.summarize(decisions))
                )
            self._answer = Download(torch.cat(answers, dim=1))

    def take_answer(self, step: int, rng: np.random.Generator) -> None:
        with self._watch("inference"):
            heads = len(self._heads)
            values, log_policy = np.split(self._answer.wait(), [heads * MAX_PLAYERS], axis=1)
            self._values[:, step] = np.split(values, heads, axis=1)
            if step == len(self._places):
                return
            self._places[step] = places = sample_places(np.exp(log_policy), rng)
            rows = np.arange(len(places))
            self._log_probabilities[step] = log_policy[rows, places]
        with self._watch("environment"):
            self._actions[step] = actions = self._decisions[step].actions[rows, places]
            for head, endings in enumerate(self.arena.step(actions, rng)[:heads]):
                self._ended[head, step], self._results[head, step] = endings.ended, endings.shares

    def minibatches(self, settings: PPOSettings, discount: float) -> list[Minibatch]:
        played = list(zip(self._values, self._results, self._ended, strict=True))
        advantages = mover_advantages(
            *played[ROUND], self._movers, settings.advantage_lambda, discount
        )
        costs = settings.draw_cost * np.maximum(1, self._hand_sizes[:-1] / USUAL_HAND) ** 2
        advantages -= costs * np.isin(self._actions, (DRAW, PASS))
        # A match's result is so far off that each return must reach as far as it can.
        returns = [lambda_returns(*each, 1.0) for each in played[:ROUND]]
        targets = lambda_returns(*played[ROUND], settings.value_lambda, discount)
        movers = self._movers[:-1]
        rivals = (movers[..., None] + 1) % self.arena.players[:, None] == np.arange(MAX_PLAYERS)
        targets += rivals * (1 - targets.sum(axis=2, keepdims=True))  # what the discount took
        columns = (
            movers,
            self._places,
            self._log_probabilities,
            _scaled_by_table(advantages, self.arena.table_ids),
            np.stack([*returns, targets], axis=2),
        )
        sent = [torch.from_numpy(column).to(self._device) for column in columns]
        return [
            Minibatch(*parts) for parts in zip(self._decisions, self._seats, *sent, strict=True)
        ]


def play(traces: Sequence[Trace], horizon: int, rng: np.random.Generator) -> None:
    """The arenas take turns, so on a GPU the engine steps one while the network reads another."""
    for trace in traces:
        trace.ask(0)
    for step in range(horizon + 1):
        for trace in traces:
            trace.take_answer(step, rng)
            if step < horizon:
                trace.ask(step + 1)


def _scaled_by_table(advantages: Array, table_ids: Array) -> Array:
    """One move decides far less of a long match than of a round, yet both must be learned."""
    squares = np.bincount(table_ids, (advantages**2).mean(axis=0)) / np.bincount(table_ids)
    scaled: Array = advantages / (np.sqrt(squares)[table_ids] + 1e-6)
    return scaled.astype(np.float32)
