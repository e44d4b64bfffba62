"""`--algo ppo`: what a run of our own PPO keeps between iterations, and in its checkpoints."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from uno_env import UnoError

from ..algorithms import ppo
from ..algorithms.actor_critic import ActorCritic
from ..algorithms.games import TrainingGames, opponent_ids_of
from ..models.calls import model_error
from ..models.checkpoint import save_model
from ..models.layers import host_threads, seeded
from ..models.model import Model
from ..models.weights import assign, load_tensors, tensors_of, trained_parameters, update_average
from ..players.neural import NetworkPlayer
from ..players.spec import PAST, SELF
from ..support.run_files import NETWORK_FILE
from . import smoke_test, state_dict
from .hardware import check_room
from .plan import RunPlan
from .pool import Opponents, PastSelves
from .ranks import Ranks
from .start import starting_point
from .state_dict import State

# Two batches of games, under the names that `resume.safetensors` has for them.
BATCHES = ("arena0", "arena1")
# The purposes of the random streams: dealing, sampling moves, and torch's own, as for dropout.
_DEALS, _MOVES, _TORCH = range(3)
_LEAST_BYTES_A_DECISION = 2000


class PPOLearner:
    """The `Learner` for our own PPO. Its saved player is a moving average of its weights."""

    player_file = NETWORK_FILE

    def __init__(
        self, plan: RunPlan, device: torch.device, ranks: Ranks, saved: State | None = None
    ):
        self.ranks = ranks
        self.steps = self.games = self.cut_off = self._rollouts = 0
        self.plan, self.settings, self._architecture, network = starting_point(
            plan, ranks, is_resumed=bool(saved)
        )
        decisions = len(BATCHES) * self.settings.horizon * self.settings.minibatch
        self.rollout_bytes = decisions * _LEAST_BYTES_A_DECISION
        if device.type == "cpu":
            check_room(decisions, _LEAST_BYTES_A_DECISION)
        # So that whatever a checkpoint does not hold is the same in training as after loading.
        self.network = smoke_test.reloaded(network, self._architecture).to(device)
        self.average = self._copy_network()
        self._past = PastSelves(plan, self._copy_network, self.settings.pool)
        self.opponents = Opponents(plan, {SELF: [], PAST: self._past.players})
        self._pool = self.opponents.entries
        opponent_ids = set(opponent_ids_of(self._pool))
        has_matches = any(table.target_score for table in plan.tables)
        roles = 2 * max(opponent_ids) if len(opponent_ids) > 1 else 0
        if not trained_parameters(self.network):
            raise model_error(self.network, "has only frozen parameters. Leave some to train.")
        self._agent = ActorCritic(self.network, has_matches, roles)
        self._ppo = ppo.PPO(self._agent, self.settings)
        self._try_model(is_new=not saved)
        if saved:
            self._restore(saved)
        else:
            self._batches = self._new_batches()

    @property
    def bfloat16(self) -> bool:
        """Whether matrix products use bfloat16. A stored run sets the value that it began with."""
        return self._agent.bfloat16

    @bfloat16.setter
    def bfloat16(self, value: bool) -> None:
        self._agent.bfloat16 = value

    def advance(self, progress: float) -> dict[str, float]:
        settings, ranks, before = self.settings, self.ranks, self.steps
        with seeded(int(self._rng(_TORCH).integers(2**63)), self._agent.device):
            rng = self._rng(_MOVES)
            iteration = self._ppo.iterate(self._batches, progress, rng, self._average_over_ranks)
        self._rollouts += 1
        # This averages over about the last `averaging` share of the run so far.
        weight = 1 / max(1.0, settings.averaging * self._rollouts)
        update_average(self.average, self.network, weight)

        games, cut_off = ranks.totals([iteration.games, iteration.cut_off])
        self.games, self.cut_off = self.games + games, self.cut_off + cut_off
        self.steps += len(BATCHES) * settings.horizon * settings.minibatch * ranks.count
        self._past.note(self.average, before, self.steps)
        return iteration.metrics

    def player(self) -> NetworkPlayer:
        return NetworkPlayer(self.average, self._architecture)

    def save_player(self, path: Path, facts: Mapping[str, Any]) -> None:
        save_model(path, self.average, self._architecture, facts)

    def has_finite_state(self) -> bool:
        return state_dict.are_valid(
            self._modules().values(), state_dict.optimizer_state(self._ppo.optimizer)
        )

    def state_dict(self) -> State:
        parts: dict[str, Mapping[str, Any]] = {
            **{name: tensors_of(module) for name, module in self._modules().items()},
            "optimizer": state_dict.optimizer_state(self._ppo.optimizer),
            "counts": {"all": [self.steps, self.games, self._rollouts]},
            **{name: games.saved() for name, games in zip(BATCHES, self._batches, strict=True)},
        }
        return state_dict.joined(parts)

    @torch.no_grad()
    def _average_over_ranks(self) -> None:
        """Average the weights over all ranks, with one all-reduce."""
        if self.ranks.count == 1:
            return
        parameters = trained_parameters(self._agent.modules)
        weights = torch.cat([each.to_dense().flatten() for each in parameters])
        weights = weights.to(torch.promote_types(weights.dtype, torch.float32))
        self.ranks.average(weights)
        means = torch.split(weights, [each.numel() for each in parameters])
        for parameter, mean in zip(parameters, means, strict=True):
            same_kind = mean if parameter.is_complex() else mean.real
            assign(parameter, same_kind.view(parameter.shape).to(parameter.dtype))

    def _modules(self) -> dict[str, nn.Module]:
        return {
            "network": self.network,
            "average": self.average,
            "round_head": self._agent.round_head,
            "role_heads": self._agent.role_heads,
        } | {f"past{place}": each.network for place, each in enumerate(self._past.players)}

    def _restore(self, saved: State) -> None:
        parts = state_dict.split(saved)
        for name, module in self._modules().items():
            if parts[name] or name != "round_head":  # which older checkpoints lack
                load_tensors(module, parts[name])
        state_dict.load_optimizer_state(self._ppo.optimizer, parts["optimizer"])
        self.steps, self.games, self._rollouts = parts["counts"]["all"].tolist()
        self._batches = self._new_batches()
        for name, games in zip(BATCHES, self._batches, strict=True):
            if parts[name] or self.ranks.is_leader:  # a rank that joins the run starts new games
                games.restore({key: each.numpy() for key, each in parts[name].items()})

    def _copy_network(self) -> Model:
        return smoke_test.reloaded(self.network, self._architecture)

    def _try_model(self, is_new: bool) -> None:
        """Try a copy of the model. One that fails only in bfloat16 trains in float32."""
        tables = self.plan.tables
        try:
            smoke_test.take_one_step(
                tried := self._copy_network(), tables, self.settings, self.bfloat16
            )
        except UnoError:
            if not self.bfloat16:
                raise
            self.bfloat16 = False
            self._try_model(is_new)
        else:
            if is_new and self._architecture.given is not None:  # a user's class
                smoke_test.check_reloading(tried, self._architecture, tables)

    def _new_batches(self) -> list[TrainingGames]:
        seeds = self._rng(_DEALS).integers(2**63, size=len(BATCHES)).tolist()
        games, threads = self.settings.minibatch, host_threads(self._agent.device)
        others = self._pool, self.network.state_size, threads
        return [TrainingGames(self.plan.tables, games, seed, *others) for seed in seeds]

    def _rng(self, purpose: int) -> np.random.Generator:
        """Return a generator seeded by the rank, the rollout's number and the purpose.

        So no random state has to be saved.
        """
        return np.random.default_rng([self.plan.seed, self.ranks.rank, self._rollouts, purpose])
