"""A trained network as a player."""

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import cast

import numpy as np

from uno_env import GameBatch, UnoError
from uno_env.actions import ACTION_COUNT
from uno_env.cards import CARD_COUNT, MAX_PLAYERS
from uno_env.history import Context
from uno_env.policy import checked_compact_inputs, no_legal_action
from uno_env.support.arrays import Array

from ..models import calls
from ..models.architecture import Architecture
from ..models.checkpoint import (
    DEFAULT_PLAYER,
    Acts,
    PlayerSettings,
    load_model,
    read_tensors,
    settings_in,
)
from ..models.kernels.habits import TRAINED_HABITS
from ..models.kernels.softmax import write_policy, write_shares
from ..models.layers import CPU, inference, on_cpu
from ..models.memory import Memory
from ..models.model import Model
from ..models.weights import has_tensors
from ..support.run_files import NETWORK_FILE
from .acting import chances_of_actions, choose_actions
from .kernels.choices import choose_moves, find_choices, write_move_chances
from .spec import shipped_name, spec_of
from .styles import OpponentModel, styles_by_seat

# Few enough for the features and activations to stay in the processor's cache.
_ROWS_AT_ONCE, _QUICK_ROWS_AT_ONCE = 1024, 256
# Above this, it costs little to look at the network anew, in case a layer has been replaced.
_FEW_DECISIONS = 12


class NetworkPlayer:
    """A player that acts on its network's outputs as its `settings` say.

    By default it takes the likeliest move, except where it must be unpredictable. So
    `probabilities` is the network's softmax, and `action_chances` is what `act` samples from.
    `player.py` describes the other methods, most of which it has only if its heads are trained.
    """

    takes_compact = True

    def __init__(
        self,
        network: Model,
        architecture: Architecture | None = None,
        file: Path | None = None,
        settings: PlayerSettings = DEFAULT_PLAYER,
    ):
        self.network, self.architecture, self.file = network, architecture, file
        self.settings = settings
        self._device = calls.device_of(network)
        self.wants_context, self.memory = bool(network.state_size), Memory(network.state_size)
        self._forces_catch = not network.learns_to_catch
        self._quick_policy = self._new_quick_policy()
        if not settings.has_trained_heads:
            return
        self.beliefs, self.values = self._beliefs, self._values
        if hasattr(network, "win_chances"):
            self.win_chances = self._win_chances
        if self.wants_context and hasattr(network, "expected_habits"):
            self.opponent_model, self.values_against = self._opponent_model, self._values_against

    def act(
        self,
        observations: Array,
        masks: Array,
        rng: np.random.Generator,
        context: Context | None = None,
    ) -> Array:
        compact, legal = checked_compact_inputs(observations, masks)
        probs = self._probabilities(compact, legal, context)
        if self.settings.acts != "mostly-argmax":
            return choose_actions(self.settings.acts, probs, rng)
        actions = np.empty(len(legal), np.int64)
        choose_moves(compact, legal, probs, self._forces_catch, rng.random(len(legal)), actions)
        return actions

    def action_chances(
        self, observations: Array, masks: Array, context: Context | None = None
    ) -> Array:
        compact, legal = checked_compact_inputs(observations, masks)
        probs = self._probabilities(compact, legal, context)
        if self.settings.acts != "mostly-argmax":
            return chances_of_actions(self.settings.acts, probs)
        chances = np.zeros(legal.shape)
        write_move_chances(compact, legal, probs, self._forces_catch, chances)
        return chances

    def probabilities(
        self, observations: Array, masks: Array, context: Context | None = None
    ) -> Array:
        return self._probabilities(*checked_compact_inputs(observations, masks), context)

    def _probabilities(self, compact: Array, legal: Array, context: Context | None) -> Array:
        """Return the policy's probabilities, `[n, actions]`. Forced moves skip the network."""
        probs, choices = np.empty(legal.shape, np.float32), np.empty(len(legal), np.int64)
        if (count := find_choices(legal, probs, choices)) < 0:
            raise no_legal_action(~count)  # the row without one
        if count > _FEW_DECISIONS:
            self._quick_policy = self._new_quick_policy()
        write = self._write_by_torch if self._quick_policy is None else self._write_quickly
        write(compact, legal, choices[:count], context, probs)
        return probs

    def _new_quick_policy(self) -> Callable[..., Array] | None:
        can_be_quick = self._device == CPU and not hasattr(self.network, "remember")
        return self.network.quick_policy() if can_be_quick else None

    def _write_quickly(
        self, compact: Array, legal: Array, rows: Array, context: Context | None, probs: Array
    ) -> None:
        """Write the probabilities of `rows` into `probs`, using the model's `quick_policy`."""
        assert self._quick_policy is not None
        arrays = compact, legal, *self._states(context, len(compact))
        for start in range(0, len(rows), _QUICK_ROWS_AT_ONCE):
            part = rows[start : start + _QUICK_ROWS_AT_ONCE]
            if len(rows) == len(compact):
                seen = [each[start : start + _QUICK_ROWS_AT_ONCE] for each in arrays]
            else:
                seen = [each.take(part, 0) for each in arrays]
            with calls.Calling(self.network, "quick_policy"):
                logits = np.asarray(self._quick_policy(*seen), np.float32)
                if logits.shape != (len(part), ACTION_COUNT):
                    raise ValueError(f"logits must be [n, actions], not {logits.shape}")
            self._write_softmax(logits, seen[1], part, probs)

    @inference
    def _write_by_torch(
        self, compact: Array, legal: Array, rows: Array, context: Context | None, probs: Array
    ) -> None:
        """Write the probabilities of `rows` into `probs`, by raw action id, using torch."""
        for part, decisions in self._in_parts(compact, legal, rows, context):
            logits = calls.logits(self.network, decisions).numpy(force=True)
            if decisions.action_ids is not None:
                probs[part] = 0
            self._write_softmax(logits, decisions.legal, part, probs)
            if decisions.action_ids is not None:
                probs[part[:, None], decisions.action_ids] = probs[part]

    def _write_softmax(self, logits: Array, masks: Array, rows: Array, probs: Array) -> None:
        """Write the masked softmax of `logits / temperature` into `rows` of `probs`."""
        if self.settings.temperature != 1:
            with np.errstate(over="ignore"):  # a model may mask with the lowest float
                logits = logits / self.settings.temperature
        if not write_policy(logits, masks, rows, probs):
            raise calls.non_finite_error(self.network, "its logits")

    def _beliefs(
        self, observations: Array, masks: Array, context: Context | None = None
    ) -> Array | None:
        if not hasattr(self.network, "beliefs"):
            return None
        return self._predict("beliefs", observations, masks, context, CARD_COUNT)

    @inference
    def _values(self, games: GameBatch, rows: Array, habits: Array | None = None) -> Array:
        """Return each seat's chance of winning by the critic, `[games, MAX_PLAYERS]`."""
        compact, _ = games.observe(rows, compact=True)
        seats = calls.seats_for(self.network, games, rows, compact, self._device, habits)
        with calls.Calling(self.network, "its critic"):
            scores = self.network.critic(seats.inputs)
        chances = np.empty((len(seats.players), 1, MAX_PLAYERS), np.float32)
        write_shares(seats.checked(self.network, scores).numpy(force=True), seats.players, chances)
        return chances[:, 0]

    def forget(self, keys: Array) -> None:
        self.memory.forget(keys)

    def _win_chances(
        self, observations: Array, masks: Array, context: Context | None = None
    ) -> Array:
        return self._predict("win_chances", observations, masks, context)

    def _opponent_model(self, observations: Array, masks: Array, context: Context) -> OpponentModel:
        habits = self._predict("expected_habits", observations, masks, context, TRAINED_HABITS)
        return OpponentModel(self.memory.recall(context.keys), habits.astype(np.float32))

    def _values_against(self, games: GameBatch, rows: Array, habits: Array) -> Array:
        """Return `values` at one table, where the opponents of seat 0 play by `habits`."""
        is_opponent = np.arange(games.players) % games.rules.teams
        told = styles_by_seat(habits.repeat(games.players, 0), np.tile(is_opponent > 0, len(rows)))
        return self._values(games, rows, told)

    def set_memory(self, keys: Array, states: Array) -> None:
        self.memory.keep(keys, states)

    @inference
    def share_past(self, context: Context, keys: Array) -> None:
        """Advance the memory by the context's events, and copy it to the seats with `keys`."""
        self.memory.keep(keys, self.memory.advance(self.network, context))

    @inference
    def _predict(
        self, method: str, observations: Array, masks: Array, context: Context | None, *shape: int
    ) -> Array:
        """Return the checked output of the network's `method`, of shape `[n, *shape]`."""
        compact, legal = checked_compact_inputs(observations, masks)
        answers = np.empty((len(compact), *shape))
        for rows, decisions in self._in_parts(compact, legal, np.arange(len(compact)), context):
            with calls.Calling(self.network, method):
                answer = getattr(self.network, method)(
                    decisions.observations, decisions.masks, *decisions.state
                )
            calls.check_shape(self.network, method, "them", answer, (len(rows), *shape))
            if method == "beliefs" and decisions.action_ids is not None:
                answers[rows[:, None], decisions.action_ids[:, :CARD_COUNT]] = answer.cpu().numpy()
            else:
                answers[rows] = answer.cpu().numpy()
        calls.check_finite(self.network, method, answers)
        return answers

    def _in_parts(
        self, compact: Array, legal: Array, rows: Array, context: Context | None
    ) -> Iterator[tuple[Array, calls.PolicyInputs]]:
        """Yield `(row indices, model input)` for `rows`, in chunks that fit the cache."""
        states = self._states(context, len(compact))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[start : start + _ROWS_AT_ONCE]
            seen = compact.take(part, 0), legal.take(part, 0)
            own = (each.take(part, 0) for each in states)
            yield part, calls.decisions_for(self.network, *seen, self._device, *own)

    def _states(self, context: Context | None, rows: int) -> tuple[Array, ...]:
        """Advance the memory by the new events, and return `(states,)`, or `()` if it has none."""
        if not self.wants_context:
            return ()
        if not isinstance(context, Context) or len(context.keys) != rows:
            raise UnoError(
                "This player has a memory, so it needs a context with a row for each observation. "
                "Pass game.context() or batch.context(rows) as the last argument."
            )
        return (self.memory.advance(self.network, context),)


class Snapshot(NetworkPlayer):
    """A past copy of the learner, which samples its moves so that no one line of play beats it."""

    def __init__(self, network: Model, temperature: float = 1.0):
        super().__init__(network, settings=PlayerSettings("sample", temperature))


@on_cpu()
def load_network_player(
    path: Path, trust_code: bool = False, given: Architecture | None = None, acts: str | None = None
) -> NetworkPlayer:
    """Return the player in a checkpoint. `acts` overrides the way to act that the file stores."""
    network, architecture, settings = load_model(path, trust_code, given)
    if acts is not None:
        settings = dataclasses.replace(settings, acts=cast(Acts, acts))
    return NetworkPlayer(network, architecture, path, settings)


def spec_if_unchanged(player: NetworkPlayer) -> str | None:
    """Return the spec that loads the player from its file, or None if the two differ."""
    file, acts = player.file, player.settings.acts
    if file is None or not file.is_file():
        return None
    stored = read_tensors(file)
    settings = settings_in(stored.metadata, file)
    if not has_tensors(player.network, stored.tensors):
        return None
    spec = shipped_name(file) or spec_of(file.parent if file.name == NETWORK_FILE else file)
    if player.settings == settings:
        return spec
    has_prefix = acts != "mostly-argmax" and player.settings == dataclasses.replace(
        settings, acts=acts
    )
    return f"{acts}:{spec}" if has_prefix else None
