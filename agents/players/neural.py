"""A trained network as a player."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from torch import Tensor

from uno_env import GameBatch, UnoError, layout
from uno_env.actions import ACTION_COUNT, CATCH, CHALLENGE
from uno_env.cards import CARD_COUNT, WILD_DRAW_FOUR
from uno_env.engine.observation import seat_in_turn
from uno_env.history import Context
from uno_env.observations import compact_observations
from uno_env.policy import checked_compact_inputs, no_legal_action
from uno_env.support.arrays import Array

from ..models import calls
from ..models.architecture import Architecture
from ..models.checkpoint import load_model, read_tensors
from ..models.layers import inference, on_cpu
from ..models.memory import Memory
from ..models.model import Model
from ..run_files import NETWORK_FILE
from .spec import CHAMPION, spec_of, weights_file

# Few enough for the features and activations to stay in the processor's cache.
_ROWS_AT_ONCE = 1024
# In self-play a later seat makes any catch that this one passes up, so the network never learns
# that catching matters. Other players may not, so it catches unless its probability is under this.
_LEAST_SHARED_CATCH = 0.02
_DRAWN = [CHALLENGE, WILD_DRAW_FOUR]


class NetworkPlayer:
    """Takes the network's most likely move, but for those that must not be predictable.

    Whether to challenge, and whether to play a Wild Draw Four, is drawn by its probability.
    """

    takes_compact = True

    def __init__(
        self, network: Model, architecture: Architecture | None = None, file: Path | None = None
    ):
        self.network, self.architecture, self.file = network, architecture, file
        self._device = calls.device_of(network)
        self.wants_context, self.memory = bool(network.state_size), Memory(network.state_size)
        if hasattr(network, "win_chances"):
            self.win_chances = self._win_chances

    def act(
        self,
        observations: Array,
        masks: Array,
        rng: np.random.Generator,
        context: Context | None = None,
    ) -> Array:
        likeliest, drawn = self._choices(observations, masks, context)
        uniform = rng.random(len(likeliest))
        is_drawn = [uniform < drawn[:, 0], uniform - drawn[:, 0] < drawn[:, 1]]
        return np.select(is_drawn, _DRAWN, likeliest)

    def action_chances(
        self, observations: Array, masks: Array, context: Context | None = None
    ) -> Array:
        likeliest, drawn = self._choices(observations, masks, context)
        chances = np.zeros((len(likeliest), ACTION_COUNT))
        chances[:, _DRAWN] = drawn
        chances[np.arange(len(chances)), likeliest] += np.maximum(1 - chances.sum(axis=1), 0)
        return chances

    def _choices(
        self, observations: Array, masks: Array, context: Context | None
    ) -> tuple[Array, Array]:
        """The move that it takes unless it draws one of `_DRAWN`, and the chances of those."""
        weights = self.probabilities(observations, masks, context)
        likely = np.flatnonzero(weights[:, CATCH] >= _LEAST_SHARED_CATCH)
        if len(likely):
            compact = compact_observations(np.asarray(observations)[likely])
            weights[likely[~_is_last_to_catch(compact)], CATCH] = 1.0
        drawn = weights[:, _DRAWN]
        weights[:, _DRAWN] = 0
        return np.where(np.asarray(masks) != 0, weights, -1.0).argmax(axis=1), drawn

    @inference()
    def probabilities(
        self, observations: Array, masks: Array, context: Context | None = None
    ) -> Array:
        compact, legal = checked_compact_inputs(observations, masks)
        weights = (legal != 0).astype(np.float32)
        choices = np.count_nonzero(legal, axis=1)
        if not choices.all():
            raise no_legal_action(int(choices.argmin()))
        for rows, decisions in self._in_parts(compact, legal, np.flatnonzero(choices > 1), context):
            chances = calls.log_policy(self.network, decisions).exp().cpu().numpy()
            calls.check_numbers(self.network, "its logits", chances)
            actions = decisions.actions
            taken = actions >= 0
            weights.ravel()[(rows[:, None] * ACTION_COUNT + actions)[taken]] = chances[taken]
        return np.asarray(weights)

    def beliefs(
        self, observations: Array, masks: Array, context: Context | None = None
    ) -> Array | None:
        if not hasattr(self.network, "beliefs"):
            return None
        return self._predict("beliefs", observations, masks, context, CARD_COUNT)

    @inference()
    def values(self, games: GameBatch, rows: Array) -> Array:
        compact, _ = games.observe(rows, compact=True)
        seats = calls.seats_for(self.network, games, rows, compact, self._device)
        with calls.calling(self.network, "its critic"):
            scores = self.network.critic(seats.inputs)
        chances: Array = seats.log_shares(self.network, scores).exp().cpu().numpy()
        return chances

    def forget(self, keys: Array) -> None:
        self.memory.forget(keys)

    def _win_chances(
        self, observations: Array, masks: Array, context: Context | None = None
    ) -> Array:
        return self._predict("win_chances", observations, masks, context)

    @inference()
    def _predict(
        self, method: str, observations: Array, masks: Array, context: Context | None, *cards: int
    ) -> Array:
        compact, legal = checked_compact_inputs(observations, masks)
        answers = np.empty((len(compact), *cards))
        for rows, decisions in self._in_parts(compact, legal, np.arange(len(compact)), context):
            with calls.calling(self.network, method):
                answer = getattr(self.network, method)(
                    decisions.observations, decisions.masks, *decisions.state
                )
            calls.check_shape(self.network, method, "them", answer, (len(rows), *cards))
            if cards and decisions.action_ids is not None:
                answers[rows[:, None], decisions.action_ids[:, :CARD_COUNT]] = answer.cpu().numpy()
            else:
                answers[rows] = answer.cpu().numpy()
        calls.check_numbers(self.network, method, answers)
        return answers

    def _in_parts(
        self, compact: Array, legal: Array, rows: Array, context: Context | None
    ) -> Iterator[tuple[Array, calls.Decisions]]:
        state = self._state(context, len(compact))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[start : start + _ROWS_AT_ONCE]
            decisions = calls.decisions_for(self.network, compact[part], legal[part], self._device)
            yield part, decisions._replace(state=tuple(each[part] for each in state))

    def _state(self, context: Context | None, rows: int) -> tuple[Tensor, ...]:
        if not self.wants_context:
            return ()
        if not isinstance(context, Context) or len(context.keys) != rows:
            raise UnoError(
                "This player has a memory, so it needs a context with a row for each observation. "
                "Pass game.context() or batch.context(rows) as the last argument."
            )
        return (self.memory.advance(self.network, context),)


class Snapshot(NetworkPlayer):
    """A past self that draws its moves, so that a learner cannot lean on one line of play."""

    def act(
        self,
        observations: Array,
        masks: Array,
        rng: np.random.Generator,
        context: Context | None = None,
    ) -> Array:
        return calls.sample_places(self.probabilities(observations, masks, context), rng)

    def action_chances(
        self, observations: Array, masks: Array, context: Context | None = None
    ) -> Array:
        return self.probabilities(observations, masks, context)


@on_cpu()
def load_network_player(
    path: Path, trust_code: bool = False, given: Architecture | None = None
) -> NetworkPlayer:
    return NetworkPlayer(*load_model(path, trust_code, given), path)


def spec_if_unchanged(player: NetworkPlayer) -> str | None:
    """That of the file that it came from, unless either has been given other weights since."""
    if player.file is None or not player.file.is_file():
        return None
    stored, own = read_tensors(player.file).tensors, player.network.state_dict()
    if stored.keys() != own.keys() or not all(own[key].cpu().equal(stored[key]) for key in own):
        return None
    if player.file == weights_file(CHAMPION):
        return CHAMPION
    return spec_of(player.file.parent if player.file.name == NETWORK_FILE else player.file)


def _is_last_to_catch(compact: Array) -> Array:
    """Seats are asked in turn order from the silent one, so the last has it next."""
    is_last: Array = compact[:, layout.SILENT_SEAT] == seat_in_turn(compact.T, 1) + 1
    return is_last
