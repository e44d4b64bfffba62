"""`--algo ppo`: what a run of our own PPO keeps between iterations, and in its checkpoints."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from uno_env import UnoError

from ..models.checkpoint import save_network
from ..models.move_scorer.network import Network
from ..players.loader import load
from ..players.neural import NetworkPlayer
from ..players.spec import NETWORK_FILE
from . import ppo, state
from .actor_critic import ActorCritic
from .games import TrainingGames
from .plan import RunPlan
from .ranks import Ranks
from .settings import FINE_TUNING, PPOSettings, tuned
from .state import State

# Two batches of games, under the names that `resume.safetensors` has for them.
BATCHES = ("arena0", "arena1")
# Without one, drawing for ever keeps whatever value the critic hoped for. In self-play the other
# seat gains by ending such a game; a fixed opponent may not be able to.
DISCOUNT_AGAINST_OPPONENT = 0.999
_SETTING_UP, _PLAYING = range(2)


class NativeLearner:
    """Every seat is the learner, unless the plan names an opponent."""

    def __init__(
        self, plan: RunPlan, device: torch.device, ranks: Ranks, saved: State | None = None
    ):
        self._plan, self._ranks = plan, ranks
        self.steps = self.games = self.cut_off = self._rollouts = 0
        is_fine_tuning = plan.init is not None and not saved
        start = ranks.from_leader(lambda: _starting_network(plan)) if is_fine_tuning else None
        usual = PPOSettings(**FINE_TUNING) if start else PPOSettings()
        if saved:
            usual = PPOSettings(draw_cost=0)  # as it was for runs that do not list it
        self.settings = tuned(usual, plan.settings, start.shape if start else None)
        if len(plan.tables) > self.settings.minibatch:
            raise UnoError(f"minibatch must be at least {len(plan.tables)}, the size of the mix.")
        self.network = (start or Network(self.settings.shape, plan.seed)).to(device)
        self.average = copy.deepcopy(self.network)
        has_matches = any(table.target_score for table in plan.tables)
        self._agent = ActorCritic(self.network, has_matches, ranks)
        self._opponent = None if plan.opponent == "self" else load(plan.opponent, plan.tables[0])
        if saved:
            self._restore(saved)
        else:
            self._batches = self._new_batches()

    def advance(self, progress: float) -> dict[str, float]:
        settings, ranks = self.settings, self._ranks
        discount = 1.0 if self._opponent is None else DISCOUNT_AGAINST_OPPONENT
        iteration = ppo.iterate(
            self._agent, self._batches, settings, discount, progress, self._rng(_PLAYING)
        )
        self._rollouts += 1
        self._update_average()

        counts = torch.tensor([iteration.games, iteration.cut_off]).float()
        ranks.average(counts)
        games, cut_off = (round(mean * ranks.count) for mean in counts.tolist())
        self.games, self.cut_off = self.games + games, self.cut_off + cut_off
        self.steps += len(BATCHES) * settings.horizon * settings.minibatch * ranks.count
        return iteration.metrics

    def player(self) -> NetworkPlayer:
        return NetworkPlayer(self.average)

    def save_player(self, folder: Path, facts: Mapping[str, Any]) -> None:
        save_network(folder / NETWORK_FILE, self.average, facts)

    def state_dict(self) -> State:
        parts: dict[str, Mapping[str, Any]] = {
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "round_head": self._agent.round_head.state_dict(),
            "optimizer": state.moments_of(self._agent.optimizer),
            "counts": {"all": [self.steps, self.games, self._rollouts]},
        } | {name: games.saved() for name, games in zip(BATCHES, self._batches, strict=True)}
        return state.joined(parts)

    def _restore(self, saved: State) -> None:
        parts = state.split(saved)
        self.network.load_state_dict(parts["network"])
        self.average.load_state_dict(parts["average"])
        if parts["round_head"]:  # a run without one starts it afresh
            self._agent.round_head.load_state_dict(parts["round_head"])
        state.restore_moments(self._agent.optimizer, parts["optimizer"])
        self.steps, self.games, self._rollouts = parts["counts"]["all"].tolist()
        self._batches = self._new_batches()
        # Only the leader's games are saved; the other ranks, however many, start new ones.
        if self._ranks.is_leader:
            for name, games in zip(BATCHES, self._batches, strict=True):
                games.restore({key: each.numpy() for key, each in parts[name].items()})

    @torch.no_grad()
    def _update_average(self) -> None:
        weight = 1 / max(1.0, self.settings.averaging * self._rollouts)
        for mean, latest in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(latest, weight)

    def _new_batches(self) -> list[TrainingGames]:
        seeds = self._rng(_SETTING_UP).integers(2**63, size=len(BATCHES)).tolist()
        games = self.settings.minibatch
        return [TrainingGames(self._plan.tables, games, seed, self._opponent) for seed in seeds]

    def _rng(self, purpose: int) -> np.random.Generator:
        """A stream of its own for each rollout, so that no random state has to be saved."""
        return np.random.default_rng([self._plan.seed, self._ranks.rank, self._rollouts, purpose])


def _starting_network(plan: RunPlan) -> Network:
    player = load(str(plan.init), plan.tables[0])
    if not isinstance(player, NetworkPlayer):
        raise UnoError(
            f"--init takes champion, or a run or checkpoint of --algo ppo, not {plan.init}."
        )
    return player.network
