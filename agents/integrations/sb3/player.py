"""A MaskablePPO model as a player, rebuilt from its archive's settings and tensors."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from uno_env import CANONICAL_FIELDS, Policy, UnoError, layout
from uno_env.actions import ACTION_COUNT
from uno_env.envs.canonical import canonical_view
from uno_env.policy import checked_compact_inputs, checked_inputs, no_legal_action
from uno_env.support.arrays import Array
from uno_env.support.errors import quoted

from ...models.layers import inference, on_cpu, seeded
from ...models.lookahead.network import LookaheadScorer
from ...models.move_scorer.network import DEPTH, WIDTH, MoveScorer
from ...players.neural import NetworkPlayer
from .archive import VIEWS, WAY_OUT, Archive, read_archive

_STOCK_MODULE = "sb3_contrib.common.maskable.policies"
_OWN_MODULES = ("uno_agents.integrations.sb3.policy", "uno_agents.players.sb3_policy")
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
_ACTIVATION = re.compile(r"<class 'torch\.nn\.modules\.(?:activation|linear)\.(\w+)'>")
_HIDDEN = "mlp_extractor.policy_net."


class MlpPlayer:
    """A stock `MlpPolicy` that takes its likeliest move, like `predict(deterministic=True)`."""

    def __init__(self, actor: nn.Module):
        self._actor = actor.eval()

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        actions: Array = self.probabilities(observations, masks).argmax(axis=1)
        return actions

    def probabilities(self, observations: Array, masks: Array) -> Array:
        rows, legal = checked_inputs(observations, masks)
        return self._softmax(rows * layout.UNITS if rows.dtype == np.int8 else rows, legal)

    @inference
    def _softmax(self, rows: Array, legal: Array) -> Array:
        if not legal.any(axis=1).all():
            raise no_legal_action(int(legal.any(axis=1).argmin()))
        logits: Tensor = self._actor(torch.from_numpy(rows))
        return logits.masked_fill(torch.from_numpy(legal == 0), -torch.inf).softmax(1).numpy()


class CanonicalMlpPlayer(MlpPlayer):
    """An `MlpPlayer` that was trained on the canonical view."""

    takes_compact = True

    def probabilities(self, observations: Array, masks: Array) -> Array:
        view = canonical_view(*checked_compact_inputs(observations, masks))
        weights = np.empty(view.masks.shape, np.float32)
        np.put_along_axis(weights, view.action_ids, self._softmax(view.observations, view.masks), 1)
        return weights


class MoveScoringPlayer:
    """What `MoveScoringPolicy` trains: a `NetworkPlayer`, less the methods that need its critic.

    It offers `win_chances` only if `values_are_chances`, which is known only of our own trainer,
    where we chose the reward.
    """

    takes_compact = True

    def __init__(self, network: MoveScorer, values_are_chances: bool = False):
        self.network, self._player = network, NetworkPlayer(network)
        self.probabilities = self._player.probabilities
        self.action_chances = self._player.action_chances
        if values_are_chances:
            self.win_chances = self._player.win_chances

    def act(self, observations: Array, masks: Array, rng: np.random.Generator) -> Array:
        return self._player.act(observations, masks, rng)


def without_critic(
    width: int = WIDTH, depth: int = DEPTH, lookahead: bool = False, seed: int = 0
) -> MoveScorer:
    """Return a new `MoveScorer`, or with `lookahead` a `LookaheadScorer`, without its critic.

    That critic reads the hidden hands, which a Gymnasium environment does not show.
    """
    with seeded(seed):
        network = (LookaheadScorer if lookahead else MoveScorer)(width=width, depth=depth)
    del network.critic
    return network


@on_cpu()
def load_sb3_player(path: Path) -> Policy:
    """Return the player in a MaskablePPO archive, without running any of the file's code."""
    archive = read_archive(path)
    if not all(tensor.isfinite().all() for tensor in archive.weights.values()):
        raise UnoError(f"{path} holds weights that are not numbers. Its training diverged.")
    if archive.policy_module.startswith("stable_baselines3."):
        raise UnoError(f"{path} was trained without action masks. Use sb3-contrib's MaskablePPO.")
    try:
        if archive.saw_changed_observations:
            raise UnoError("VecNormalize or another wrapper changed its observations")
        if archive.policy_module in _OWN_MODULES:
            network = without_critic(**archive.options)
            network.load_state_dict(_under("network.", archive.weights))
            return MoveScoringPlayer(network, values_are_chances=bool(archive.metadata))
        if archive.policy_module == _STOCK_MODULE:
            return _stock_player(archive)
        raise UnoError(f"its policy class is code from {quoted(archive.policy_module)}")
    except UnoError as cause:
        raise UnoError(f"Cannot rebuild {path} safely: {cause}. {WAY_OUT}") from None
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError):
        raise UnoError(f"The weights in {path} do not fit its policy. {WAY_OUT}") from None


def _stock_player(archive: Archive) -> MlpPlayer:
    """Rebuild the actor of a stock `MlpPolicy` from the shapes of its weights."""
    extractor = archive.options.get("features_extractor_class", _FLATTEN)
    if extractor != _FLATTEN:
        raise UnoError(f"it has its own features extractor, {quoted(extractor)}")
    activation = _activation(archive.options.get("activation_fn"))
    weights = _under(_HIDDEN, archive.weights)
    actor = nn.Sequential()
    while f"{len(actor)}.weight" in weights:
        actor.extend([_linear_for(weights[f"{len(actor)}.weight"]), activation()])
    weights |= {f"{len(actor)}.{k}": v for k, v in _under("action_net.", archive.weights).items()}
    actor.append(_linear_for(archive.weights["action_net.weight"]))
    inputs, outputs = weights["0.weight"].shape[1], len(archive.weights["action_net.weight"])
    if inputs not in VIEWS or outputs != ACTION_COUNT:
        raise UnoError(
            f"it maps {inputs} numbers to {outputs} actions, where this environment has "
            f"{' or '.join(map(str, VIEWS))} and {ACTION_COUNT}, so it was trained on another or "
            "through a wrapper"
        )
    actor.load_state_dict(weights, assign=True)
    actor.eval()(weights["0.weight"][:1])  # raises if neighboring layers do not fit
    return CanonicalMlpPlayer(actor) if inputs == CANONICAL_FIELDS.size else MlpPlayer(actor)


def _activation(described: object) -> type[nn.Module]:
    """Return the class of `torch.nn` whose `str` the archive holds, by default `Tanh`."""
    if described is None:
        return nn.Tanh
    named = _ACTIVATION.fullmatch(str(described))
    found: type[nn.Module] | None = getattr(nn, named[1], None) if named else None
    if found is None:
        raise UnoError(f"its activation {quoted(described)} is not a class of torch.nn")
    return found


def _linear_for(weight: Tensor) -> nn.Linear:
    # On the meta device, since the usual initialization draws on the global generator.
    return nn.Linear(weight.shape[1], weight.shape[0], device="meta")


def _under(prefix: str, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the weights whose names begin with `prefix`, without that prefix."""
    return {name[len(prefix) :]: each for name, each in weights.items() if name.startswith(prefix)}
