"""The `Learner` of any `Algorithm`: its model, games and opponents, kept between iterations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import UnoError

from ..algorithms import Algorithm
from ..algorithms.devices import prefers_bfloat16
from ..algorithms.games import TrainingGames
from ..algorithms.ppo import PPO
from ..algorithms.trainer import Trainer
from ..models.calls import model_error
from ..models.checkpoint import read_tensors, save_model
from ..models.layers import host_threads
from ..models.model import Model
from ..models.weights import load_tensors, tensors_of, trained_parameters, update_average
from ..players.neural import NetworkPlayer, Snapshot
from ..players.spec import PAST, SELF
from ..support.run_files import NETWORK_FILE
from . import smoke_test
from .driver import Driver, player_settings
from .hardware import check_room
from .learner import GAMES_PART, Learner, State, join_parts, load_optimizer_state, split_parts
from .plan import RunPlan
from .pool import Opponents, PastSelves
from .ranks import Ranks
from .start import first_network, first_settings

_ALGORITHM_PART, _WAITING_PART = "algorithm", f"{GAMES_PART}-waiting"
# The purposes of the random streams: dealing, the algorithm's generator, and the global ones.
_DEALS, _MOVES, _GLOBALS = range(3)
_LEAST_BYTES_A_DECISION = 2000


class AlgorithmLearner(Learner):
    """Trains the plan's algorithm. Its player is a moving average of the model's weights."""

    player_file, is_distributed = NETWORK_FILE, True
    settings: Algorithm.Settings
    network: Model

    def __init__(
        self, plan: RunPlan, device: torch.device, ranks: Ranks, saved: State | None = None
    ):
        super().__init__(plan, device, ranks, saved)
        self._class, settings = self.plan.algorithm_class, self.settings
        self._player_settings = player_settings(self._class)
        rollout_steps = self._class.game_batches * settings.horizon * settings.minibatch
        self.rollout_bytes = rollout_steps * _LEAST_BYTES_A_DECISION
        if device.type == "cpu":
            check_room(self.rollout_bytes)
        # So that whatever a checkpoint does not hold is the same in training as after loading.
        self.network = self._copy_of(self.network).to(device)
        if not trained_parameters(self.network):
            raise model_error(self.network, "has only frozen parameters. Leave some to train.")
        self.average = self._copy_of(self.network)
        self._past = PastSelves(self.plan, self._new_snapshot, settings.pool)
        self.opponents = Opponents(plan, {SELF: [], PAST: self._past.players})
        is_faster = prefers_bfloat16(device, self.network.has_fixed_shapes)
        self.bfloat16 = smoke_test.try_training(
            self.network, self.plan, settings, is_faster and self._class.allows_bfloat16, not saved
        )
        if saved:
            self.load_state_dict(saved)
        else:
            self.driver = self._new_driver()
            load_tensors(self.average, tensors_of(self.network))  # `setup` may have resized it

    @staticmethod
    def starting_point(
        plan: RunPlan, ranks: Ranks, is_resumed: bool
    ) -> tuple[RunPlan, Algorithm.Settings, Model]:
        plan, network, start = first_network(plan, ranks, is_resumed)
        plan, settings = first_settings(plan, network, start)
        if len(plan.tables) > settings.minibatch:
            raise UnoError(f"minibatch must be at least {len(plan.tables)}, the size of the mix.")
        return plan, settings, network

    def advance(self, progress: float) -> dict[str, float]:
        trainer = self.driver.trainer
        trainer.bfloat16 = self.bfloat16
        seed = int(self._rng(_GLOBALS).integers(2**63))
        metrics = self.driver.iterate(progress, self.steps, self._rng(_MOVES), seed)
        self.rollouts += 1
        # This averages over about the last `averaging` share of the run so far.
        weight = 1 / max(1.0, self.settings.averaging * self.rollouts)
        update_average(self.average, self.network, weight)

        steps, games, cut_off = self.ranks.totals(self.driver.take_totals())
        self.games, self.cut_off = self.games + games, self.cut_off + cut_off
        before, self.steps = self.steps, self.steps + steps
        self._past.update(self.average, before, self.steps)
        return metrics

    def player(self) -> NetworkPlayer:
        return NetworkPlayer(self.average, self.plan.architecture, None, self._player_settings)

    def save_player(self, path: Path, metadata: Mapping[str, Any]) -> None:
        save_model(path, self.average, self.plan.architecture, metadata, self._player_settings)

    @staticmethod
    def read_metadata(path: Path) -> Mapping[str, Any]:
        return read_tensors(path).metadata

    def modules(self) -> dict[str, nn.Module]:
        past = {f"past{place}": each.network for place, each in enumerate(self._past.players)}
        return {"network": self.network, "average": self.average, **past}

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return self.driver.attributes.optimizers

    def state_dict(self) -> State:
        trainer, attributes = self.driver.trainer, self.driver.attributes
        with self.driver.naming_faults():
            parts: dict[str, Mapping[str, Any]] = {
                _ALGORITHM_PART: attributes.save(),
                _WAITING_PART: attributes.save({_WAITING_PART: trainer.stream.waiting}),
            }
        parts |= {f"{GAMES_PART}{n}": games.saved() for n, games in enumerate(trainer.games)}
        return {**super().state_dict(), **join_parts(parts)}

    def load_state_dict(self, saved: State) -> None:
        super().load_state_dict(saved)
        self.driver, parts = self._new_driver(), split_parts(saved)
        trainer, algorithm = self.driver.trainer, self.driver.algorithm
        # Again, since `setup` may have changed the model.
        load_tensors(self.network, parts["network"])
        if parts[_ALGORITHM_PART] or not isinstance(algorithm, PPO):
            self.driver.attributes.restore(parts[_ALGORITHM_PART])
        else:
            _load_early_parts(algorithm, parts)
        for number, games in enumerate(trainer.games):
            part = parts[f"{GAMES_PART}{number}"]
            if part or self.ranks.is_leader:  # a rank that joins the run starts new games
                games.restore({key: each.numpy() for key, each in part.items()})
        if parts[_WAITING_PART]:
            (trainer.stream.waiting,) = self.driver.attributes.load(parts[_WAITING_PART]).values()

    def _new_driver(self) -> Driver:
        """Deal new games, and set the algorithm up on them."""
        plan, network = self.plan, self.network
        seeds = self._rng(_DEALS).integers(2**63, size=self._class.game_batches).tolist()
        pool = self.opponents.entries, network.state_size, host_threads(self.device)
        games = [
            TrainingGames(plan.tables, self.settings.minibatch, seed, *pool, plan.opponent_weights)
            for seed in seeds
        ]
        trainer = Trainer(network, self.settings, games, self._copy_of)
        # `ranks` is replaced when workers join.
        return Driver(
            self._class, trainer, plan.seed, lambda each: self.ranks.average_weights(each)
        )

    def _copy_of(self, model: Model) -> Model:
        return smoke_test.reloaded(model, self.plan.architecture)

    def _new_snapshot(self) -> Snapshot:
        return Snapshot(self._copy_of(self.network), self._player_settings.temperature)

    def _rng(self, purpose: int) -> np.random.Generator:
        """Return a generator seeded by the rank, the rollout's number and the purpose.

        So no random state has to be saved.
        """
        return np.random.default_rng([self.plan.seed, self.ranks.rank, self.rollouts, purpose])


def _load_early_parts(ppo: PPO, parts: Mapping[str, Mapping[str, Tensor]]) -> None:
    """Restore PPO from an old checkpoint, which has a part for each of its attributes."""
    load_optimizer_state(ppo.optimizer, parts["optimizer"])
    load_tensors(ppo.agent.role_heads, parts["role_heads"])
    if parts["round_head"]:  # the oldest lack it, and then it keeps its first weights
        load_tensors(ppo.agent.round_head, parts["round_head"])
