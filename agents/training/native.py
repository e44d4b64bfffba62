"""`--algo ppo`: what a run of our own PPO keeps between iterations, and in its checkpoints."""

import copy
import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from ..models.checkpoint import save_model
from ..models.layers import host_threads, seeded
from ..players.neural import NetworkPlayer
from ..players.spec import PAST, SELF
from ..run_files import NETWORK_FILE
from . import ppo, state
from .actor_critic import ActorCritic
from .games import TrainingGames, kinds_of
from .hardware import check_room
from .plan import RunPlan
from .pool import Opponents, PastSelves
from .ranks import Ranks
from .start import starting_point
from .state import State

# Two batches of games, under the names that `resume.safetensors` has for them.
BATCHES = ("arena0", "arena1")
_SETTING_UP, _PLAYING, _LAYERS = range(3)
_TRIAL_GAMES = 8
_LEAST_BYTES_A_DECISION = 2000


class NativeLearner:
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
        self.network = network.to(device)
        self.average = copy.deepcopy(self.network)
        self._past = PastSelves(plan, self.network, self.settings.pool)
        self.opponents = Opponents(plan, {SELF: [], PAST: self._past.players})
        self._pool = self.opponents.entries
        kinds = set(kinds_of(self._pool))
        has_matches = any(table.target_score for table in plan.tables)
        roles = 2 * max(kinds) if len(kinds) > 1 else 0
        self._agent = ActorCritic(self.network, has_matches, roles, bool(self.settings.soap))
        self._try_model()
        if saved:
            self._restore(saved)
        else:
            self._batches = self._new_batches()

    def advance(self, progress: float) -> dict[str, float]:
        settings, ranks, before = self.settings, self.ranks, self.steps
        with seeded(int(self._rng(_LAYERS).integers(2**63)), self._agent.device):
            iteration = ppo.iterate(
                self._agent, self._batches, settings, progress, self._rng(_PLAYING), ranks
            )
        self._rollouts += 1
        self._update_average()

        games, cut_off = ranks.totals([iteration.games, iteration.cut_off])
        self.games, self.cut_off = self.games + games, self.cut_off + cut_off
        self.steps += len(BATCHES) * settings.horizon * settings.minibatch * ranks.count
        self._past.note(self.average, before, self.steps)
        return iteration.metrics

    def player(self) -> NetworkPlayer:
        return NetworkPlayer(self.average, self._architecture)

    def save_player(self, path: Path, facts: Mapping[str, Any]) -> None:
        save_model(path, self.average, self._architecture, facts)

    def is_sound(self) -> bool:
        return state.are_numbers(self._modules().values(), self._agent.optimizer.state_dict())

    def state_dict(self) -> State:
        parts: dict[str, Mapping[str, Any]] = {
            **{name: module.state_dict() for name, module in self._modules().items()},
            "optimizer": self._agent.optimizer.state_dict(),
            "counts": {"all": [self.steps, self.games, self._rollouts]},
        } | {name: games.saved() for name, games in zip(BATCHES, self._batches, strict=True)}
        return state.joined(parts)

    def _modules(self) -> dict[str, nn.Module]:
        return {
            "network": self.network,
            "average": self.average,
            "round_head": self._agent.round_head,
            "role_heads": self._agent.role_heads,
        } | {f"past{place}": each.network for place, each in enumerate(self._past.players)}

    def _restore(self, saved: State) -> None:
        parts = state.split(saved)
        for name, module in self._modules().items():
            if parts[name] or name != "round_head":  # a run without one starts it afresh
                module.load_state_dict(parts[name])
        self._agent.optimizer.load_state_dict(parts["optimizer"])
        self.steps, self.games, self._rollouts = parts["counts"]["all"].tolist()
        self._batches = self._new_batches()
        # Only the leader's games are saved; the other ranks, however many, start new ones.
        if self.ranks.is_leader:
            for name, games in zip(BATCHES, self._batches, strict=True):
                games.restore({key: each.numpy() for key, each in parts[name].items()})

    def _try_model(self) -> None:
        """A copy takes one small step, so that a faulty model is named before it has a folder."""
        agent = ActorCritic(copy.deepcopy(self.network), False, 0, rotates=False)
        games = TrainingGames(
            self.plan.tables[:_TRIAL_GAMES], _TRIAL_GAMES, 0, state_size=self.network.state_size
        )
        settings = dataclasses.replace(self.settings, horizon=1)
        with seeded(0, agent.device):
            ppo.iterate(agent, [games], settings, 1.0, np.random.default_rng(0), Ranks())

    @torch.no_grad()
    def _update_average(self) -> None:
        weight = 1 / max(1.0, self.settings.averaging * self._rollouts)
        for mean, latest in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(latest, weight)
        for kept, buffer in zip(self.average.buffers(), self.network.buffers(), strict=True):
            kept.copy_(buffer)

    def _new_batches(self) -> list[TrainingGames]:
        seeds = self._rng(_SETTING_UP).integers(2**63, size=len(BATCHES)).tolist()
        games, threads = self.settings.minibatch, host_threads(self._agent.device)
        others = self._pool, self.network.state_size, threads
        return [TrainingGames(self.plan.tables, games, seed, *others) for seed in seeds]

    def _rng(self, purpose: int) -> np.random.Generator:
        """A stream of its own for each rollout, so that no random state has to be saved."""
        return np.random.default_rng([self.plan.seed, self.ranks.rank, self._rollouts, purpose])
