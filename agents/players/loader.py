"""Loading: `load` turns a spec into a policy, and `load_player` adapts that as a `Player`."""

import functools
import os
import sys
from typing import TypeAlias

from uno_env import Policy, Rules, ScriptedPlayer, UnoError
from uno_env.rules import RulesLike
from uno_env.support.errors import quoted

from ..models.packed_code import unpacked_code
from ..support.run_files import code_file
from ..support.terminal import notify
from ..support.user_code import as_uno_error, import_name
from .acting import ActingPlayer
from .chat import ChatPlayer
from .faults import FAIL, STRICT, FaultPolicy, ProcessLost
from .player import Player
from .published import PUBLISHED, PublishedPlayer
from .spec import Spec, spec_of, weights_file
from .subprocess_player import SubprocessPlayer

PlayerLike: TypeAlias = str | os.PathLike[str] | Policy

PLACEHOLDER_START = "<an object of the class "
_ZIP_START = b"PK\x03\x04"
_SAFETENSORS_START_BYTES = 9  # the length of its JSON header, then that header's brace


def load(
    spec: str | os.PathLike[str], rules: RulesLike = "classic", *, trust_code: bool = False
) -> Policy:
    """Return the player that `spec` names, ready for a table with these rules.

    Args:
        spec: One of the following. A `Path` is never taken for a built-in player.

            - `random`, `casual`, `saver` or `greedy`: a scripted player.
            - `rlcard-rule` or `unoai`: a scripted player that others have published.
            - `champion` or `champion-2`: a trained network that ships with the package.
            - The path of a run folder, a checkpoint, a solution or a MaskablePPO model.
            - `FILE.py:NAME` or `module:NAME`: your own player, which `NAME(rules)` returns. Its
              code runs in this process.
            - `sample:SPEC` or `argmax:SPEC`: one of those that has `probabilities`, which then
              draws every move from them, or always takes the likeliest.
            - `search:SPEC` or `search@DEALS:SPEC`: any of those with determinized search.
            - `chat:MODEL[,KEY=VALUE...]`: a language model at `OPENAI_BASE_URL`. The keys are
              `temperature`, `max_tokens`, `concurrency` and `system`, which names a file.
        rules: A `Rules`, or anything that `Rules.resolve` takes, such as a preset's name.
        trust_code: Whether to run the code stored with a run or a saved file of a user's own
            `Model`, which cannot be loaded without it.

    Returns:
        A policy. Its `act(observations, masks, rng)` takes `[n, observation size]` observations,
        `[n, actions]` masks and a NumPy generator, and returns `[n]` action ids. If its
        `wants_context` is true, as for `champion-2`, pass `game.context()` or
        `batch.context(rows)` as a fourth argument.

    Raises:
        UnoError: The spec names no player, or its file is missing, damaged or not trusted.
    """
    parsed = Spec.parse(spec if isinstance(spec, str) else spec_of(spec))
    resolved = Rules.resolve(rules)
    if parsed.is_chat:
        return ChatPlayer(parsed.place, resolved)
    policy: Policy
    if parsed.is_scripted:
        policy = _as_prefixed(ScriptedPlayer(parsed.place), parsed)
    elif parsed.is_published:
        policy = _as_prefixed(PUBLISHED[parsed.place.lower()](), parsed)
    elif parsed.name is not None:
        policy = _as_prefixed(_load_code(parsed.place, parsed.name, resolved), parsed)
    else:
        policy = _load_weights(parsed, trust_code)
    if not parsed.is_search:
        return policy
    from ..analysis.search import with_search

    return with_search(policy, resolved, parsed.deals)


def load_player(
    given: PlayerLike,
    rules: Rules,
    trust_code: bool = False,
    fault_policy: FaultPolicy = STRICT,
    *,
    label: str | None = None,
    may_fail: bool = False,
) -> Player:
    """Return a spec, a path or a policy as a `Player`, which the caller must close.

    A spec that runs a user's code is loaded in a subprocess. `label` is the spec by default. With
    `may_fail`, a subprocess that is lost while loading fails at its first decision instead of here.
    So does an error in the player's file, unless the fault policy is to fail.
    """
    spec = known_spec(given)
    label = spec_or_placeholder(given) if label is None else label
    if spec is None or isinstance(given, Policy) or not _runs_user_code(spec, trust_code):
        policy = as_policy(given, rules, trust_code)
        if spec is None and (fault_policy.decision_seconds or fault_policy.player_memory):
            notify(
                f"Warning: {label} is an object in this process, so its time and memory have no "
                "limit. Give it as FILE.py:NAME."
            )
        return Player(policy, label, fault_policy, spec)
    make = functools.partial(load, spec, rules, trust_code=trust_code)
    player = SubprocessPlayer(make, label, fault_policy, spec)
    try:
        player.load()
    except ProcessLost as lost:
        player.load_failure = f"could not be loaded: it {lost}"
        if not may_fail:
            raise UnoError(
                f"{label} {player.load_failure} Mend it, or name another player."
            ) from None
    except UnoError as error:
        file = player.source
        if not may_fail or fault_policy.on_fault == FAIL or not (file and file.is_file()):
            raise
        player.load_failure = f"could not be loaded: {error}"
    return player


@functools.cache
def built_in_player(spec: str) -> Player:
    """Return a script or a champion, loaded once and shared. These play under any rules."""
    return load_player(spec, Rules())


def as_policy(given: PlayerLike, rules: Rules, trust_code: bool = False) -> Policy:
    """Load `given` if it is a spec or a path, and otherwise check that it is a policy."""
    if isinstance(given, str | os.PathLike):
        return load(given, rules, trust_code=trust_code)
    if hasattr(given, "forward_with_losses") and not isinstance(given, type | Policy):
        raise UnoError("A Model is not a player. uno_agents.save(model, path) makes one of it.")
    if isinstance(given, type) or not isinstance(given, Policy):
        raise UnoError(
            "A player is a spec, a path, or an object with act(observations, masks, rng), "
            f"not {quoted(given)}."
        )
    return given


def known_spec(given: PlayerLike) -> str | None:
    """Return a spec that loads exactly this player, or None if there is none."""
    if isinstance(given, str | os.PathLike):
        return given if isinstance(given, str) else spec_of(given)
    if type(given) is ScriptedPlayer:
        return given.name
    if type(given) is ChatPlayer:
        return given.spec
    if isinstance(given, PublishedPlayer) and type(given) in PUBLISHED.values():
        return given.name if Spec(given.name).is_published else None
    neural = sys.modules.get(f"{__package__}.neural")  # not imported: that would load torch
    if neural is None or type(given) is not neural.NetworkPlayer:
        return None
    spec: str | None = neural.spec_if_unchanged(given)
    return spec


def spec_or_placeholder(given: PlayerLike) -> str:
    """Return the player's spec or, for an object without one, a placeholder naming its class."""
    return known_spec(given) or f"{PLACEHOLDER_START}{type(given).__name__}>"


def _runs_user_code(spec: str, trust_code: bool) -> bool:
    """Whether the spec names a user's code, or a trusted run or checkpoint that holds some."""
    parsed = Spec.parse(spec)
    if parsed.name is not None:
        return True
    file = parsed.file()
    return trust_code and file is not None and (unpacked_code(file) or code_file(file)).is_file()


def _as_prefixed(policy: Policy, spec: Spec) -> Policy:
    """Return the policy as it acts under the spec's `sample:` or `argmax:`, if that has either."""
    if spec.acts is None:
        return policy
    if not callable(getattr(policy, "probabilities", None)):
        raise UnoError(
            f"{spec} needs a player with probabilities(observations, masks), such as a trained "
            f"network, and this one has none. Leave out {spec.acts}:."
        )
    return ActingPlayer(policy, spec.acts)


def _load_code(source: str, name: str, rules: Rules) -> Policy:
    """Return the policy that `name(rules)` makes, where `name` is in a user's file or module."""
    advice = f". {name}(rules) must return an object with an act method."
    with as_uno_error(f"Could not make the player {source}:{name}: it", advice):
        policy = import_name(source, name)(rules)
    if not isinstance(policy, Policy):
        raise UnoError(
            f"{source}:{name} returned a {type(policy).__name__}. "
            "It must return an object with act(observations, masks, rng)."
        )
    return policy


def _load_weights(spec: Spec, trust_code: bool) -> Policy:
    """Load a checkpoint, a solution or a MaskablePPO model as a player.

    Stable-Baselines3 saves under any name, so the first bytes say what a file is.
    """
    from ..integrations.sb3.player import load_sb3_player
    from ..models.checkpoint import foreign_model, read_tensors
    from .neural import load_network_player
    from .solution import SOLUTION, SolutionPlayer

    file = weights_file(spec.place)
    try:
        with file.open("rb") as stream:
            start = stream.read(_SAFETENSORS_START_BYTES)
    except OSError as error:
        raise UnoError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    if start.startswith(_ZIP_START) or file.suffix.lower() == ".zip":
        return _as_prefixed(load_sb3_player(file), spec)
    if start.endswith(b"{") or file.suffix.lower() == ".safetensors":
        if (stored := read_tensors(file)).metadata.get("architecture") == SOLUTION:
            return _as_prefixed(SolutionPlayer(stored), spec)
        return load_network_player(file, trust_code, acts=spec.acts)
    raise foreign_model(file)
