"""Collect rollouts: the network samples moves in batches of games, and the critic values them."""

import functools
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from uno_env import layout
from uno_env.cards import CARD_COUNT
from uno_env.support.arrays import Array

from ..models import calls
from ..models.kernels.habits import TRAINED_HABITS
from ..models.kernels.softmax import sample_actions
from ..models.layers import CPU
from ..models.model import Model, hands_in_turn
from ..models.transfer import to_device_together
from .actor_critic import ActorCritic, CriticInputs
from .advantages import Episodes
from .afterstates import AfterstateBuffer
from .decisions import Decisions
from .devices import HostCopy
from .games import SELF_PLAY, TrainingGames
from .rows import join_rows
from .sequences import SequenceBuffer

# Without a discount, nothing penalizes a game that never ends. In self-play the other seat learns
# to end such a game, but a fixed opponent may not be able to.
DISCOUNT_AGAINST_OPPONENT = 0.999

# The steps and the games of a minibatch, as an index into the first two axes of a rollout's arrays.
Rows: TypeAlias = tuple[slice, slice]


class Played(NamedTuple):
    """Some of a `Rollout`'s arrays, as tensors."""

    actions: Tensor
    log_probs: Tensor
    habits: Tensor
    is_reference: Tensor
    hands: Tensor
    card_ids: Tensor | None = None


class Rollout:
    """`horizon` decisions in each game of one batch, in arrays of `[steps, games, ...]`.

    `movers` and `values` have one more step, to bootstrap from. `ended` and `results` have an axis
    of value heads first.
    """

    def __init__(
        self,
        games: TrainingGames,
        horizon: int,
        heads: int,
        afterstates: int = 0,
        device: torch.device = CPU,
    ):
        self.games, self.horizon, self.device = games, horizon, device
        shape, seats = (horizon, len(games.batch)), games.batch.players
        self.decisions: list[Decisions] = []
        self.policy_inputs: list[calls.PolicyInputs] = []
        self.logits: list[Tensor] = []
        self.critic_inputs: list[CriticInputs] = []
        self.movers = np.empty((horizon + 1, len(games.batch)), np.int64)
        self.values = np.empty((*self.movers.shape, heads, seats), np.float32)
        self.actions = np.empty(shape, np.int64)  # as the model's view numbers them
        self.raw_actions = np.empty(shape, np.int64)  # as the engine numbers them
        self.log_probs = np.empty(shape, np.float32)
        self.ended = np.empty((heads, *shape), np.bool_)
        self.results = np.empty((heads, *shape, seats), np.float32)
        self.discounts = np.empty((*shape, 1), np.float32)
        self.hand_sizes = np.empty(shape, np.float32)
        # The targets of a model's auxiliary losses: see `Targets`.
        self.hands = np.empty((*shape, seats, CARD_COUNT), np.int8)
        self.card_ids: list[Array] = []  # stays empty unless the model's view renumbers the cards
        self.habits = np.empty((*shape, TRAINED_HABITS), np.float32)
        self.is_reference = np.empty(shape, np.float32)
        self.afterstates = AfterstateBuffer(*shape, afterstates) if afterstates else None
        self._sequences = SequenceBuffer()  # stays empty unless the model is recurrent

    def observe(self, agent: ActorCritic, step: int) -> HostCopy:
        """Observe every game, and start to compute its values and logits without waiting for them.

        After the last step only the values are needed.
        """
        games, batch, rows = self.games, self.games.batch, np.arange(len(self.games.batch))
        is_last, watch = step == self.horizon, agent.trainer.watch
        with watch("environment"):
            seen = None if is_last else games.decisions(agent.network)
            observations = batch.observe(compact=True)[0] if seen is None else seen.compact
            self.movers[step] = batch.to_move
        with watch("inference"), torch.no_grad(), agent.precision():
            critic_inputs = agent.critic_inputs(games, rows, batch, rows, observations)
            values = agent.values(critic_inputs)
            if seen is None:
                return HostCopy(values)
            is_recurrent = hasattr(agent.network, "remember")
            states = self._remember(agent.network, seen) if is_recurrent else seen.states
            inputs = calls.decisions_for(
                agent.network, observations, seen.raw_masks, agent.device, states
            )
            self.logits.append(calls.logits(agent.network, inputs))
            outputs = HostCopy(values, self.logits[-1])
            self.decisions.append(seen)
            self.policy_inputs.append(inputs)
            self.critic_inputs.append(critic_inputs)
            is_self_play = games.opponent_ids == SELF_PLAY
            self.discounts[step, :, 0] = np.where(is_self_play, 1, DISCOUNT_AGAINST_OPPONENT)
            self.hand_sizes[step] = observations[:, layout.HAND_SIZES]
            self.hands[step] = hands_in_turn(batch, observations)
            if inputs.card_ids is not None:
                self.card_ids.append(inputs.card_ids)
            self.habits[step], self.is_reference[step] = games.habits(rows), games.is_reference
            return outputs

    def act(self, agent: ActorCritic, step: int, logits: Array) -> None:
        """Sample an action in each game from `logits`, play it, and record what ended."""
        inputs, actions = self.policy_inputs[step], self.actions[step]
        rng, watch = agent.trainer.rng, agent.trainer.watch
        with watch("inference"):
            uniform = rng.random(len(actions))
            if not sample_actions(logits, inputs.legal, uniform, actions, self.log_probs[step]):
                raise calls.non_finite_error(agent.network, "its logits")
            self.raw_actions[step] = inputs.raw(actions[:, None])[:, 0]
        if self.afterstates is not None:
            with watch("afterstates"):
                self.afterstates.start(agent, self.games, step, inputs, logits, actions, rng)
        with watch("environment"):
            games_and_rounds = self.games.step(self.raw_actions[step], rng)
        for head, endings in enumerate(games_and_rounds[: len(self.ended)]):
            self.ended[head, step], self.results[head, step] = endings.ended, endings.shares

    @functools.cached_property
    def uploaded(self) -> Played:
        """The arrays that a loss reads, on the network's device."""
        arrays = self.actions, self.log_probs, self.habits, self.is_reference, self.hands
        card_ids = [np.stack(self.card_ids)] if self.card_ids else []
        return Played(*to_device_together(self.device, *arrays, *card_ids))

    def episodes(self, head: int) -> Episodes:
        """Return the values and outcomes of games or of rounds, by their value head."""
        return Episodes(self.values[:, :, head], self.results[head], self.ended[head])

    def policy_minibatch(self, step: int, agent: ActorCritic) -> tuple[calls.PolicyInputs, Rows]:
        """Return the policy's input for one of `horizon` minibatches, and its rows in the arrays.

        That is one step of all games, but for a recurrent model all steps of some games. With
        fewer games than steps, those are used more than once.
        """
        if not hasattr(agent.network, "remember"):
            return self.policy_inputs[step], (slice(step, step + 1), slice(None))
        games, parts = len(self.games.batch), min(self.actions.shape)
        first, last = (games * part // parts for part in (step % parts, step % parts + 1))
        rows = slice(None), slice(first, last)
        return self._sequences.decisions(self._places(rows), agent.network), rows

    def decisions_at(self, rows: Rows) -> Decisions:
        """Return the decisions at the rows that `policy_minibatch` gave."""
        steps, games = rows
        if games == slice(None):
            (decisions,) = self.decisions[steps]
            return decisions
        return self._all_decisions[self._places(rows)]

    def logits_at(self, rows: Rows) -> Tensor:
        """Return the logits that the policy played by, at the rows that `policy_minibatch` gave."""
        steps, games = rows
        return torch.cat([each[games] for each in self.logits[steps]])

    def _places(self, rows: Rows) -> Array:
        """Return the numbers, in the order of play, of the decisions at these rows."""
        return np.arange(self.actions.size).reshape(self.actions.shape)[rows].ravel()

    @functools.cached_property
    def _all_decisions(self) -> Decisions:
        return join_rows(self.decisions)

    def _remember(self, network: Model, seen: Decisions) -> Array:
        """Advance a learned memory by the new events, keep those, and return its states."""
        context, memory = self.games.learner_context(), self.games.memory
        assert context is not None
        before = memory.recall(context.keys)
        self._sequences.add(seen.compact, seen.raw_masks, context, before)
        return memory.advance(network, context, before)


def collect_rollouts(agent: ActorCritic, horizon: int, afterstates: int) -> list[Rollout]:
    """Play `horizon` decisions in every game, and return a rollout for each batch of games.

    At each decision, up to `afterstates` likely moves are valued on copies of the game. The batches
    take turns, so on a GPU the engine steps one while the network reads another.
    """
    trainer = agent.trainer
    trainer.set_training(False)
    heads, device = len(agent.heads), agent.device
    rollouts = [Rollout(games, horizon, heads, afterstates, device) for games in trainer.games]
    pending = [rollout.observe(agent, 0) for rollout in rollouts]
    for step in range(horizon + 1):
        for number, rollout in enumerate(rollouts):
            with trainer.watch("inference"):
                rollout.values[step], *logits = pending[number].wait()
            if step < horizon:
                rollout.act(agent, step, logits[0])
                pending[number] = rollout.observe(agent, step + 1)
    for rollout in rollouts:
        if rollout.afterstates is not None:
            with trainer.watch("afterstates"):
                rollout.afterstates.finish()
        calls.check_finite(agent.network, "its critic", rollout.values)
    return rollouts
