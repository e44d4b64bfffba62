"""`save`, which makes a `Model` that was trained elsewhere into a player's checkpoint."""

import os
from collections.abc import Mapping
from pathlib import Path

from uno_env import UnoError
from uno_env.support.errors import quoted
from uno_env.support.files import user_path

from .checkpoint import Acts, PlayerSettings, read_tensors, save_model
from .instances import architecture_of, has_critic, try_loading
from .model import Model
from .weights import has_valid_weights, tensors_of

# The key in a checkpoint's document that marks it as one that `save` wrote, and so may replace.
_SAVED = "saved"


def save(
    model: Model,
    path: str | os.PathLike[str],
    *,
    acts: Acts = "mostly-argmax",
    temperature: float = 1.0,
    has_trained_heads: bool = False,
    arguments: Mapping[str, object] | None = None,
) -> Path:
    """Write a model to one file, whose path is then a spec like any other, and works as `init`.

    The model is left as it is, on any device and in either mode. The code of a class of your own is
    kept in the file, so loading that needs `trust_code`.

    Args:
        model: An instance of a `Model`, with or without a `critic`.
        path: The file to write, such as "clone.safetensors". One that `save` wrote earlier is
            replaced, and any other is refused.
        acts: How the player chooses. "sample" draws every move from its probabilities, and "argmax"
            always takes the likeliest. "mostly-argmax" plays as PPO's players do: it draws only
            whether to challenge and whether to play a Wild Draw Four.
        temperature: The player's probabilities are `softmax(outputs / temperature)`. Give a small
            one, such as 0.02, if the outputs are action values.
        has_trained_heads: Whether you trained the model's `critic` too, and its `win_chances` and
            `beliefs` if it has them. Only then do search, advice and replays use them.
        arguments: Arguments of the model's constructor by name, to store in place of those that it
            was made with. They are needed only if you have changed the model since.

    Returns:
        The path of the file.

    Raises:
        UnoError: If the file must not be replaced, or the model cannot be rebuilt from its class,
            arguments and weights.
    """
    if not isinstance(model, Model):
        raise UnoError(
            f"save takes an instance of uno_agents.Model and then a path, not {quoted(model)}. "
            "A run's player is saved already, in its policy.safetensors."
        )
    file, settings = _checked_path(path), PlayerSettings(acts, temperature, has_trained_heads)
    weights = tensors_of(model)
    if has_trained_heads and not has_critic(weights):
        raise UnoError("This model has no critic. Leave out has_trained_heads.")
    if not has_valid_weights(model):
        raise UnoError("This model holds weights that are not numbers. Its training diverged.")
    architecture = architecture_of(model, arguments or {}, 'arguments={"width": 64}').bundled()
    copy = architecture.build()
    try_loading(copy, weights)  # `architecture_of` has found that they fit
    file.parent.mkdir(parents=True, exist_ok=True)
    save_model(file, copy, architecture, {_SAVED: True}, settings, holds_code=True)
    return file


def _checked_path(path: object) -> Path:
    """Return the path to save to, or raise if it would be no spec or is another's file."""
    file = user_path(path)
    if file.suffix.lower() in (".py", ".zip"):
        raise UnoError(f"A {file.suffix} file is another kind of player. End it in .safetensors.")
    if file.exists() and not _was_saved(file):
        raise UnoError(
            f"{file} exists, and is not a file that save wrote. Name another file, or remove it."
        )
    return file


def _was_saved(file: Path) -> bool:
    try:
        return _SAVED in read_tensors(file).metadata
    except UnoError:
        return False
