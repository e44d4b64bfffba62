"""`--algo maskable-ppo`: sb3-contrib's MaskablePPO, against an opponent or its own snapshots."""

import contextlib
import copy
import dataclasses
import io
import json
import time
import zipfile
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from torch import nn

from uno_env import UnoError, layout
from uno_env.actions import DRAW, PASS
from uno_env.support.files import write_atomically

from ...models.architecture import BUILT_IN, MOVE_SCORER
from ...models.checkpoint import FORMATS
from ...models.layers import seeded_globally
from ...models.lookahead.network import LookaheadScorer
from ...models.move_scorer.network import DEPTH, DEPTHS, WIDTH, WIDTHS, MoveScorer
from ...players.loader import PlayerLike
from ...players.neural import Snapshot
from ...players.spec import PAST, SELF
from ...runs.hardware import check_room
from ...runs.learner import (
    Learner,
    State,
    join_parts,
    load_optimizer_state,
    optimizer_tensors,
    split_parts,
)
from ...runs.plan import RunPlan
from ...runs.pool import Opponents
from ...runs.ranks import Ranks
from ...runs.start import checked_hash, initial_network
from ...runs.tune import split_options
from ...support.run_files import SB3_FILE
from ...support.settings import Settings, setting
from .archive import METADATA_FILE, read_archive
from .player import MoveScoringPlayer
from .policy import MoveScoringPolicy
from .vec_env import UnoVecEnv

EARLY_DRAW_COST = 0.2
# The environment draws evenly from a list, in which a pool's weights become so many entries.
_WEIGHT_STEPS = 1000
_SHAPE = {"width", "depth", "lookahead"}  # the settings that the policy takes


class MaskableSettings(Settings):
    """What `--tune` changes with `--algo maskable-ppo`."""

    width: int = setting(WIDTH, *WIDTHS, "units in a hidden layer")
    depth: int = setting(DEPTH, *DEPTHS, "hidden layers of that width")
    lookahead: int = setting(0, 0, 1, "1 for the network of move-scorer-4, and 0 for move-scorer-1")
    minibatch: int = setting(1024, 8, 65536, "decisions in one update; as many games run")
    horizon: int = setting(16, 1, 256, "decisions of each game in one rollout")
    epochs: int = setting(1, 1, 100, "passes over each rollout")
    learning_rate: float = setting(2e-3, 0, 1, "Adam's rate, which falls linearly to zero")
    entropy: float = setting(0.03, 0, 10, "the entropy bonus at the start")
    final_entropy: float = setting(0.003, 0, 10, "the entropy bonus at the end")
    advantage_lambda: float = setting(0.6, 0, 1, "MaskablePPO's gae_lambda")
    value_weight: float = setting(2.0, 0, 100, "MaskablePPO's vf_coef")
    clip: float = setting(0.2, 0.001, 10, "PPO's bound on the change of a probability")
    coached_rollouts: int = setting(5, 0, 100_000, "first rollouts, in which drawing costs 0.2")
    draw_cost: float = setting(0.01, 0, 1, "what a draw or a pass costs after those")
    pool: int = setting(3, 1, 100, "with --opponent self, the latest snapshots that it meets")
    snapshot_every: int = setting(10, 1, 100_000, "rollouts between two snapshots")


class _DrawCost(BaseCallback):
    """Counts a rollout's games, and charges `cost` for each draw or pass.

    An untrained player draws so often that it almost never beats a sensible one. With nothing but
    losses to learn from, it learns to put them off by drawing still more, and never recovers.
    A strong one can fall into endless drawing too, since no result then corrects a hopeful value.
    """

    def __init__(self, cost: float):
        super().__init__()
        self.cost, self.games, self.cut_off = cost, 0, 0

    def _on_step(self) -> bool:
        if self.cost:
            self.locals["rewards"] -= self.cost * np.isin(self.locals["actions"], (DRAW, PASS))
        for row in np.flatnonzero(self.locals["dones"]):
            self.games += 1
            self.cut_off += self.locals["infos"][row]["TimeLimit.truncated"]
        return True

    def _on_rollout_end(self) -> None:
        self.rollout_ended = time.perf_counter()


class MaskableLearner(Learner):
    """The `Learner` that trains a `MoveScoringPolicy` with MaskablePPO.

    Its state has no games in play, so a resumed run deals anew.
    """

    player_file = SB3_FILE
    settings: MaskableSettings

    def __init__(self, plan: RunPlan, device: torch.device, ranks: Ranks, saved: State | None):
        super().__init__(plan, device, ranks, saved)
        settings, start = self.settings, self.network  # None without `init`
        self.rollout_bytes = settings.horizon * settings.minibatch * 4 * layout.OBSERVATION_SIZE
        check_room(self.rollout_bytes)
        self.pool: deque[Snapshot] = deque(maxlen=settings.pool)
        self.opponents = Opponents(plan, {SELF: self.pool, PAST: self.pool})
        self._plays_itself = any(entry is self.pool for entry in self.opponents.entries)
        self._env = UnoVecEnv(
            plan.tables[0], settings.minibatch, self._opponents(), skip_forced=True
        )
        with self._own_randomness():
            self.model = MaskablePPO(
                MoveScoringPolicy,
                self._env,
                learning_rate=settings.learning_rate,
                n_steps=settings.horizon,
                batch_size=settings.minibatch,
                n_epochs=settings.epochs,
                gamma=1.0,
                gae_lambda=settings.advantage_lambda,
                clip_range=settings.clip,
                vf_coef=settings.value_weight,
                policy_kwargs=settings.model_dump(include=_SHAPE),
                device=device,
            )
        self.model.set_logger(Logger(None, []))
        assert isinstance(self.model.policy, MoveScoringPolicy)
        self.network, self.optimizer = self.model.policy.network, self.model.policy.optimizer
        if start is not None:
            self.network.load_state_dict(start.state_dict(), strict=False)  # all but a critic
            self.network.read_all_columns()  # its run may have had other rules
        if saved:
            self.load_state_dict(saved)

    @staticmethod
    def starting_point(
        plan: RunPlan, ranks: Ranks, is_resumed: bool
    ) -> tuple[RunPlan, MaskableSettings, MoveScorer | None]:
        if plan.mix or ranks.count > 1:
            raise UnoError("maskable-ppo trains at one table, in one process. Use --algo ppo.")
        if plan.architecture.name != MOVE_SCORER:
            raise UnoError(f"maskable-ppo trains {MOVE_SCORER} alone. Use --algo ppo.")
        changes, options = split_options(plan.settings)
        if is_resumed or plan.init is None:
            settings = MaskableSettings().changed(changes | options)
            return dataclasses.replace(plan, settings=dict(settings)), settings, None
        start = initial_network(plan).network
        if (
            not isinstance(start, MoveScorer)
            or type(start) not in BUILT_IN.values()
            or start.state_size
        ):
            raise UnoError(
                f"{plan.init_spec} is not a move scorer without a memory. "
                "Start from champion or a run folder."
            )
        lookahead = int(isinstance(start, LookaheadScorer))
        shape = {"width": start.width, "depth": start.depth, "lookahead": lookahead}
        settings = MaskableSettings(**shape).changed(changes | options)
        if settings.model_dump(include=_SHAPE) != shape:
            raise UnoError(
                "--init keeps the shape of its weights. Leave out width, depth and lookahead."
            )
        init_hash = checked_hash(start, plan)
        plan = dataclasses.replace(plan, settings=dict(settings), init_hash=init_hash)
        return plan, settings, start

    def advance(self, progress: float) -> dict[str, float]:
        settings, model = self.settings, self.model
        is_early = self.plan.init is None and self.rollouts < settings.coached_rollouts
        callback = _DrawCost(EARLY_DRAW_COST if is_early else settings.draw_cost)
        if self._plays_itself and self.rollouts % settings.snapshot_every == 0:
            self.pool.append(Snapshot(copy.deepcopy(self.network)))
            self._env.set_opponents(self._opponents())
        model.lr_schedule = ConstantSchedule(settings.learning_rate * (1 - progress))
        model.ent_coef = settings.entropy + progress * (settings.final_entropy - settings.entropy)

        started = time.perf_counter()
        with self._own_randomness() as seed:
            self._env.seed(seed)  # counts only for the first deals, at the start or on resuming
            model.learn(settings.horizon * settings.minibatch, callback, reset_num_timesteps=False)
        self.rollouts += 1
        self.steps, self.games = model.num_timesteps, self.games + callback.games
        self.cut_off += callback.cut_off

        logged = model.logger.name_to_value
        return {
            "policy_loss": float(logged["train/policy_gradient_loss"]),
            "value_loss": float(logged["train/value_loss"]),
            "entropy": -float(logged["train/entropy_loss"]),
            "approximate_kl": float(logged["train/approx_kl"]),
            "clip_fraction": float(logged["train/clip_fraction"]),
            "explained_variance": float(logged["train/explained_variance"]),
            "rollout_seconds": callback.rollout_ended - started,
            "update_seconds": time.perf_counter() - callback.rollout_ended,
        }

    def player(self) -> MoveScoringPlayer:
        return MoveScoringPlayer(self.network)

    def save_player(self, path: Path, metadata: Mapping[str, Any]) -> None:
        file = io.BytesIO()
        self.model.save(file, exclude=["_last_obs", "_last_episode_starts"])
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(METADATA_FILE, json.dumps(FORMATS.stamp() | dict(metadata)))
        write_atomically(path, file.getvalue())

    @staticmethod
    def read_metadata(path: Path) -> Mapping[str, Any]:
        return read_archive(path).metadata

    def modules(self) -> dict[str, nn.Module]:
        pool = {f"pool{age}": each.network for age, each in enumerate(self.pool)}
        return {"network": self.network, **pool}

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return [self.optimizer]

    def state_dict(self) -> State:
        moments = join_parts({"optimizer": optimizer_tensors(self.optimizer)})
        return {**super().state_dict(), **moments}

    def load_state_dict(self, saved: State) -> None:
        ages = [part for part in split_parts(saved) if part.startswith("pool")]
        self.pool.extend(Snapshot(copy.deepcopy(self.network)) for _ in ages)
        super().load_state_dict(saved)
        load_optimizer_state(self.optimizer, split_parts(saved)["optimizer"])
        self.model.num_timesteps = self.steps
        if self.pool:
            self._env.set_opponents(self._opponents())

    def _opponents(self) -> list[PlayerLike]:
        """Return the environment's list of opponents, with each entry as often as its weight.

        `casual` stands in for the learner's snapshots until there is one.
        """
        times = max(1, len(self.pool))
        entries: list[list[PlayerLike]] = [[*each] or ["casual"] for each in self.opponents.entries]
        counts = [1] * len(entries)
        if weights := self.plan.opponent_weights:
            counts = [max(1, round(_WEIGHT_STEPS * each / sum(weights))) for each in weights]
        repeated = (
            entry * (n * times // len(entry)) for entry, n in zip(entries, counts, strict=True)
        )
        return [player for entry in repeated for player in entry]

    @contextlib.contextmanager
    def _own_randomness(self) -> Iterator[int]:
        """Seed the global generators, which SB3 draws on, yield the seed, and restore them."""
        seed = int(np.random.default_rng([self.plan.seed, self.rollouts]).integers(2**32))
        with seeded_globally(seed, self.device):
            yield seed
