"""`--algo ppo`: the networks and games that `algorithms.ppo` trains, kept between iterations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from uno_env import UnoError

from ..algorithms.actor_critic import ActorCritic
from ..algorithms.games import TrainingGames, opponent_ids_of
from ..algorithms.ppo import PPO
from ..algorithms.settings import FINE_TUNING, PPOSettings
from ..models.calls import model_error
from ..models.checkpoint import read_tensors, save_model
from ..models.layers import host_threads, seeded
from ..models.model import Model
from ..models.weights import trained_parameters, update_average
from ..players.neural import NetworkPlayer
from ..players.spec import PAST, SELF
from ..support.run_files import NETWORK_FILE
from . import smoke_test
from .hardware import check_room
from .learner import GAMES_PART, Learner, State, join_parts, split_parts
from .plan import RunPlan
from .pool import Opponents, PastSelves
from .ranks import Ranks
from .start import apply_settings, first_network

# Two batches of games, so that the engine steps one while a GPU works on the other.
_BATCHES = (f"{GAMES_PART}0", f"{GAMES_PART}1")
# The purposes of the random streams: dealing, sampling moves, and torch's own, as for dropout.
_DEALS, _MOVES, _TORCH = range(3)
_LEAST_BYTES_A_DECISION = 2000


class PPOLearner(Learner):
    """The `Learner` for PPO. Its player is a moving average of the network's weights."""

    player_file, is_distributed = NETWORK_FILE, True
    settings: PPOSettings
    network: Model

    def __init__(
        self, plan: RunPlan, device: torch.device, ranks: Ranks, saved: State | None = None
    ):
        super().__init__(plan, device, ranks, saved)
        self._rollout_steps = len(_BATCHES) * self.settings.horizon * self.settings.minibatch
        self.rollout_bytes = self._rollout_steps * _LEAST_BYTES_A_DECISION
        if device.type == "cpu":
            check_room(self.rollout_bytes)
        # So that whatever a checkpoint does not hold is the same in training as after loading.
        self.network = self._copy_network().to(device)
        self.average = self._copy_network()
        self._past = PastSelves(plan, self._copy_network, self.settings.pool)
        self.opponents = Opponents(plan, {SELF: [], PAST: self._past.players})
        opponent_ids = set(opponent_ids_of(self.opponents.entries))
        has_matches = any(table.target_score for table in plan.tables)
        roles = 2 * max(opponent_ids) if len(opponent_ids) > 1 else 0
        if not trained_parameters(self.network):
            raise model_error(self.network, "has only frozen parameters. Leave some to train.")
        self._agent = ActorCritic(self.network, has_matches, roles)
        self._ppo = PPO(self._agent, self.settings)
        self.optimizer = self._ppo.optimizer
        self.bfloat16 = smoke_test.try_model(
            self.network, self.plan, self.settings, self._agent.bfloat16, is_new=not saved
        )
        if saved:
            self.load_state_dict(saved)
        else:
            self._batches = self._new_batches()

    @staticmethod
    def starting_point(
        plan: RunPlan, ranks: Ranks, is_resumed: bool
    ) -> tuple[RunPlan, PPOSettings, Model]:
        plan, network = first_network(plan, ranks, is_resumed)
        defaults = {} if plan.init is None or is_resumed else FINE_TUNING
        if not network.suits_afterstates:
            defaults = defaults | {"afterstates": 0}
        plan, settings = apply_settings(plan, PPOSettings(**defaults))
        if len(plan.tables) > settings.minibatch:
            raise UnoError(f"minibatch must be at least {len(plan.tables)}, the size of the mix.")
        return plan, settings, network

    def advance(self, progress: float) -> dict[str, float]:
        def synchronize() -> None:
            self.ranks.average_weights(self._agent.modules)

        self._agent.bfloat16 = self.bfloat16
        with seeded(int(self._rng(_TORCH).integers(2**63)), self.device):
            iteration = self._ppo.iterate(self._batches, progress, self._rng(_MOVES), synchronize)
        self.rollouts += 1
        # This averages over about the last `averaging` share of the run so far.
        weight = 1 / max(1.0, self.settings.averaging * self.rollouts)
        update_average(self.average, self.network, weight)

        games, cut_off = self.ranks.totals([iteration.games, iteration.cut_off])
        self.games, self.cut_off = self.games + games, self.cut_off + cut_off
        before, self.steps = self.steps, self.steps + self._rollout_steps * self.ranks.count
        self._past.update(self.average, before, self.steps)
        return iteration.metrics

    def player(self) -> NetworkPlayer:
        return NetworkPlayer(self.average, self.plan.architecture)

    def save_player(self, path: Path, metadata: Mapping[str, Any]) -> None:
        save_model(path, self.average, self.plan.architecture, metadata)

    @staticmethod
    def read_metadata(path: Path) -> Mapping[str, Any]:
        return read_tensors(path).metadata

    def modules(self) -> dict[str, nn.Module]:
        return {
            "network": self.network,
            "average": self.average,
            "round_head": self._agent.round_head,
            "role_heads": self._agent.role_heads,
        } | {f"past{place}": each.network for place, each in enumerate(self._past.players)}

    def state_dict(self) -> State:
        games = {name: each.saved() for name, each in zip(_BATCHES, self._batches, strict=True)}
        return {**super().state_dict(), **join_parts(games)}

    def load_state_dict(self, saved: State) -> None:
        # Older checkpoints lack this part, which then keeps its first weights.
        round_head = join_parts({"round_head": self._agent.round_head.state_dict()})
        super().load_state_dict({**round_head, **saved})
        self._batches, parts = self._new_batches(), split_parts(saved)
        for name, games in zip(_BATCHES, self._batches, strict=True):
            if parts[name] or self.ranks.is_leader:  # a rank that joins the run starts new games
                games.restore({key: each.numpy() for key, each in parts[name].items()})

    def _copy_network(self) -> Model:
        return smoke_test.reloaded(self.network, self.plan.architecture)

    def _new_batches(self) -> list[TrainingGames]:
        seeds = self._rng(_DEALS).integers(2**63, size=len(_BATCHES)).tolist()
        tables, games = self.plan.tables, self.settings.minibatch
        others = self.opponents.entries, self.network.state_size, host_threads(self.device)
        return [TrainingGames(tables, games, seed, *others) for seed in seeds]

    def _rng(self, purpose: int) -> np.random.Generator:
        """Return a generator seeded by the rank, the rollout's number and the purpose.

        So no random state has to be saved.
        """
        return np.random.default_rng([self.plan.seed, self.ranks.rank, self.rollouts, purpose])
