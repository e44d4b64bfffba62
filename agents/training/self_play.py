"""PPO on the batch engine: every seat is the learner, unless the plan names an opponent."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uno_env import UnoError

from ..players.checkpoint import save_network
from ..players.learned import NetworkPlayer
from ..players.loader import NETWORK_FILE, load
from ..players.network import Network
from . import snapshots
from .arena import Arena
from .hardware import Stopwatch, fastest_precision
from .optimizer import Optimizer
from .plan import Plan
from .ranks import Ranks
from .rollout import Minibatch, Trace, play
from .settings import FINE_TUNING, PPOSettings, tuned
from .values import GAME, ValueHeads

ARENAS = 2
# Without one, drawing for ever keeps whatever value the critic hoped for. In self-play the other
# seat gains by ending such a game; a fixed opponent may not be able to.
DISCOUNT_AGAINST_OPPONENT = 0.999
LOSSES = ("policy_loss", "value_loss", "guess_loss", "entropy", "approximate_kl")
_TUNED_WIDTH = 128
_SETTING_UP, _PLAYING = range(2)


class SelfPlay:
    def __init__(
        self,
        plan: Plan,
        device: torch.device,
        ranks: Ranks,
        snapshot: Mapping[str, Tensor] | None = None,
    ):
        self._plan, self._device, self._ranks = plan, device, ranks
        self.steps = self.games = self.cut_off = self._rollouts = 0
        is_fine_tuning = plan.init is not None and not snapshot
        start = ranks.from_leader(lambda: _starting_network(plan)) if is_fine_tuning else None
        usual = PPOSettings(**FINE_TUNING) if start else PPOSettings()
        if snapshot:
            usual = PPOSettings(draw_cost=0)  # as it was for runs that do not list it
        self.settings = tuned(usual, plan.settings, start.shape if start else None)
        if len(plan.tables) > self.settings.minibatch:
            raise UnoError(f"minibatch must be at least {len(plan.tables)}, the size of the mix.")
        self.network = (start or Network(self.settings.shape, plan.seed)).to(device)
        self.average = copy.deepcopy(self.network)
        has_matches = any(table.target_score for table in plan.tables)
        self._heads = ValueHeads(self.network.critic, has_matches)
        learned = [*self.network.parameters(), *self._heads.extra.parameters()]
        self._optimizer = Optimizer(learned, ranks)
        self._opponent = None if plan.opponent == "self" else load(plan.opponent, plan.tables[0])
        if snapshot:
            self._restore(snapshot)
        else:
            self._arenas = self._new_arenas()

    def advance(self, progress: float) -> dict[str, float]:
        settings, watch, rng = self.settings, Stopwatch(), self._rng(_PLAYING)
        traces = [
            Trace(arena, self.network, self._heads, settings.horizon, watch)
            for arena in self._arenas
        ]
        play(traces, settings.horizon, rng)

        with watch("update"):
            # The same step in every weight moves a wider layer's output further.
            rate = settings.learning_rate * min(1, _TUNED_WIDTH / settings.width) * (1 - progress)
            bonus = settings.entropy + progress * (settings.final_entropy - settings.entropy)
            discount = 1.0 if self._opponent is None else DISCOUNT_AGAINST_OPPONENT
            minibatches = [
                each for trace in traces for each in trace.minibatches(settings, discount)
            ]
            order = rng.permutation(len(minibatches))
            losses = [self._learn(minibatches[place], rate, bonus) for place in order]
            counts = torch.tensor([trace.count_games() for trace in traces]).sum(0).float()
            self._ranks.average(counts)
            self._rollouts += 1
            self._update_average()

        games, cut_off = (round(mean * self._ranks.count) for mean in counts.tolist())
        self.games, self.cut_off = self.games + games, self.cut_off + cut_off
        self.steps += len(minibatches) * settings.minibatch * self._ranks.count
        means = torch.stack(losses).mean(dim=0).tolist()
        timings = {f"{part}_seconds": seconds for part, seconds in watch.seconds.items()}
        return dict(zip(LOSSES, means, strict=True)) | timings

    def player(self) -> NetworkPlayer:
        return NetworkPlayer(self.average)

    def save_player(self, folder: Path, facts: Mapping[str, Any]) -> None:
        save_network(folder / NETWORK_FILE, self.average, facts)

    def snapshot(self) -> dict[str, Tensor]:
        parts: dict[str, Mapping[str, Any]] = {
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "round_head": self._heads.extra.state_dict(),
            "optimizer": snapshots.moments_of(self._optimizer.adam),
            "counts": {"all": [self.steps, self.games, self._rollouts]},
        } | {f"arena{number}": arena.saved() for number, arena in enumerate(self._arenas)}
        return snapshots.joined(parts)

    def _restore(self, snapshot: Mapping[str, Tensor]) -> None:
        parts = snapshots.split(snapshot)
        self.network.load_state_dict(parts["network"])
        self.average.load_state_dict(parts["average"])
        if parts["round_head"]:  # the first release's matches had none
            self._heads.extra.load_state_dict(parts["round_head"])
        snapshots.restore_moments(self._optimizer.adam, parts["optimizer"])
        self.steps, self.games, self._rollouts = parts["counts"]["all"].tolist()
        self._arenas = self._new_arenas()
        # Only the leader's games are saved; the other ranks, however many, start new ones.
        if self._ranks.is_leader:
            for number, arena in enumerate(self._arenas):
                arena.restore(
                    {name: each.numpy() for name, each in parts[f"arena{number}"].items()}
                )

    def _learn(self, batch: Minibatch, rate: float, entropy_bonus: float) -> Tensor:
        network, decisions, clip = self.network, batch.decisions, self.settings.clip
        with fastest_precision(self._device):
            summary = network.summarize(decisions)
            log_policy = network.log_policy(decisions, summary)
            log_odds, guessed_hand = network.guesses(decisions, summary)
            log_values = self._heads(batch.seats)

        log_ratio = log_policy.gather(1, batch.places[:, None])[:, 0] - batch.log_probabilities
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - clip, 1 + clip)
        policy_loss = -torch.min(ratio * batch.advantages, clipped * batch.advantages).mean()
        entropy = -(log_policy.exp() * log_policy).sum(dim=1).mean()
        # Entropy lets a rare move die out, and then nothing can show that it has become good.
        barrier = -log_policy[decisions.rows, decisions.places].sum() / len(log_policy)
        value_loss = -(batch.value_targets * log_values).sum(dim=(1, 2)).mean()
        guess_loss = functional.mse_loss(guessed_hand, decisions.next_hands)
        own_chances = batch.value_targets[:, GAME].gather(1, batch.movers[:, None])[:, 0]
        odds_loss = functional.binary_cross_entropy_with_logits(log_odds, own_chances)

        exploring = entropy_bonus * (entropy - self.settings.barrier * barrier)
        guessing = odds_loss + self.settings.guess_weight * guess_loss
        self._optimizer.descend(policy_loss - exploring + value_loss + guessing, rate)
        drift = (ratio - 1 - log_ratio).mean()
        return torch.stack([policy_loss, value_loss, guess_loss, entropy, drift]).detach()

    @torch.no_grad()
    def _update_average(self) -> None:
        weight = 1 / max(1.0, self.settings.averaging * self._rollouts)
        for mean, latest in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(latest, weight)

    def _new_arenas(self) -> list[Arena]:
        seeds = self._rng(_SETTING_UP).integers(2**63, size=ARENAS).tolist()
        games = self.settings.minibatch
        return [Arena(self._plan.tables, games, seed, self._opponent) for seed in seeds]

    def _rng(self, purpose: int) -> np.random.Generator:
        """A stream of its own for each rollout, so that no random state has to be saved."""
        return np.random.default_rng([self._plan.seed, self._ranks.rank, self._rollouts, purpose])


def _starting_network(plan: Plan) -> Network:
    player = load(str(plan.init), plan.tables[0])
    if not isinstance(player, NetworkPlayer):
        raise UnoError(
            f"--init takes champion, or a run or checkpoint of --algo ppo, not {plan.init}."
        )
    return player.network
