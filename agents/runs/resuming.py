"""Check that a stored run may resume: the same algorithm, model and opponents, and trusted code.

A plan is what `run.json` holds. It names a player by a spec, such as `greedy` or `mine.py:Player`.
A Python object without a spec is stored as a placeholder, and must be passed again to resume.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from uno_env import UnoError
from uno_env.support.errors import quoted

from ..models.checkpoint import check_model
from ..players.faults import FAULT_FLAGS
from ..players.loader import PLACEHOLDER_START
from ..players.player import Player
from ..players.spec import code_in, spec_of
from ..support.run_files import NETWORK_FILE, PLAN_FILE
from ..support.terminal import command_line
from .algorithm_flag import UserAlgorithm, is_same_algorithm
from .learner import Learner
from .plan import RunPlan
from .tune import split_options

_MOST_DIFFERENCES = 6


def refuse_code(players: Sequence[object], source: Path) -> None:
    """Raise if loading any of the players, which the file `source` names, needs trust."""
    if specs := code_in(players):
        risk = "call a model with your API key" if specs[0].is_chat else f"run {specs[0].place}"
        raise UnoError(
            f"{source} names the player {specs[0]}, and loading it would {risk}. "
            "Read it, and if you trust it, pass --trust-code (trust_code=True in Python)."
        )


def refuse_objects(players: Sequence[object], source: Path, way_out: str) -> None:
    """Raise if any of the players is the placeholder of an object. `way_out` ends the message."""
    if objects := [*filter(_is_placeholder, players)]:
        raise UnoError(f"{source} needs {objects[0]}, which a folder cannot hold. {way_out}")


def _is_placeholder(player: object) -> bool:
    return isinstance(player, str) and player.startswith(PLACEHOLDER_START)


def plan_to_resume(
    stored: RunPlan, folder: Path, is_started: bool, overrides: Mapping[str, Any]
) -> RunPlan:
    """Return the plan for `--resume folder`, or raise if the run cannot be resumed.

    `overrides` holds what the user passed with this call: fields of the plan, such as `model` or
    `opponents`, and flags of its fault policy. Opponents among them are accepted even if changed.
    `is_started` says that the run has a checkpoint, and so no longer needs its `init`.
    """
    fields = {name: value for name, value in overrides.items() if name not in FAULT_FLAGS}
    plan = dataclasses.replace(
        stored, **fields, fault_policy=stored.fault_policy.changed(overrides)
    )
    model, stored_model = plan.architecture, stored.architecture
    if "algo" in overrides and not is_same_algorithm(plan.algo, stored.algo):
        raise _other_algorithm(plan, stored, folder)
    if model.name != stored_model.name:
        raise UnoError(f"{folder} trains {stored_model.name}, not {model.name}.")
    options = split_options(stored.settings)[1]
    if "model" in overrides and not model.with_options(options).same_code(stored_model):
        raise UnoError(
            f"The code of {model.name} has changed since {folder} began. To go on with the "
            "run's own copy, leave out model and pass trust_code=True."
        )
    then, now = stored.opponent_specs, plan.opponent_specs
    is_same_pool = len(then) == len(now) and all(
        old == new or _is_placeholder(old) for old, new in zip(then, now, strict=True)
    )
    if not (is_same_pool and plan.has_weights_of(stored)):
        raise UnoError(
            f"{folder} trains against {', '.join(stored.opponent_flags)}. Give those, or start a "
            f"new run from its weights with --init {folder}."
        )
    # The players that only the folder names, and the user has not.
    unnamed: list[object] = [] if "opponents" in overrides else [*plan.opponents]
    way_out = "Go on from Python, with the same opponents: train(resume=..., opponent=...)."
    refuse_objects(unnamed, folder, way_out)
    if not is_started and plan.init not in overrides.get("opponents", ()):
        refuse_objects([plan.init], folder, "Make the call that began the run again.")
        unnamed.append(plan.init)
    if not plan.trust_code:
        refuse_code(unnamed, folder / PLAN_FILE)
    algo = _algorithm_to_go_on(plan, stored)
    model = dataclasses.replace(stored_model, given=model.given).trusted(plan.trust_code)
    check_model(folder / NETWORK_FILE, model)
    plan = dataclasses.replace(
        plan, algo=algo, model=model, opponent_weights=stored.opponent_weights
    )
    return drop_opponent_hashes(plan) if "opponents" in overrides else plan


def _other_algorithm(asked: RunPlan, stored: RunPlan, folder: Path) -> UnoError:
    if _algorithm_label(asked) == _algorithm_label(stored):
        return UnoError(
            f"The code of {asked.algo} has changed since {folder} began. To go on with the run's "
            "own copy, leave out --algo and pass --trust-code (trust_code=True in Python)."
        )
    return UnoError(
        f"{folder} trains by {_algorithm_label(stored)}, not {_algorithm_label(asked)}. Leave out "
        f"--algo, or start a new run from its weights with --init {folder}."
    )


def _algorithm_label(plan: RunPlan) -> str:
    """Return the algorithm's name, such that a user's class differs from any built-in one."""
    return f"the class {plan.algo}" if isinstance(plan.algo, UserAlgorithm) else plan.algo


def _algorithm_to_go_on(asked: RunPlan, stored: RunPlan) -> str | UserAlgorithm:
    """Return the `asked` algorithm, ready to load, with the code that the `stored` run keeps."""
    if isinstance(asked.algo, UserAlgorithm) and isinstance(stored.algo, UserAlgorithm):
        return dataclasses.replace(asked.algo, code=stored.algo.code).trusted(asked.trust_code)
    return stored.algo


def plan_for_same_command(stored: RunPlan, asked: RunPlan, folder: Path) -> RunPlan:
    """Return the plan for a command repeated with the same `--out`. Raises if the run differs.

    `asked` is the command's plan, with every default filled in. The result is the stored plan with
    the command's own classes and players, so no code that the folder names is loaded.
    """
    model, stored_model = asked.architecture, stored.architecture
    then, now = _compared_values(stored), _compared_values(asked)
    differences = []
    if stored.opponent_specs == asked.opponent_specs and stored.has_weights_of(asked):
        del then["opponent"], now["opponent"]  # weights of 7 and 3 are those of 0.7 and 0.3
    if stored.init_hash and asked.init_hash:
        del then["init"], now["init"]
        if stored.init_hash != asked.init_hash:
            differences.append("init has other weights")
    if then["algo"] == now["algo"] and not is_same_algorithm(asked.algo, stored.algo):
        differences.append(f"the code of {asked.algo} has changed")
    if model.name == stored_model.name and not model.same_code(stored_model):
        differences.append(f"the code of {model.name} has changed")
    differences += _differences(then, now)
    if then["algo"] == now["algo"]:  # another algorithm has other settings anyway
        differences += _differences(stored.settings, asked.settings)
    if stored.mix != asked.mix:
        differences.append("the mix has other tables")
    if differences:
        raise UnoError(
            f"{folder} already holds a run, and it differs from this one: "
            f"{'; '.join(differences[:_MOST_DIFFERENCES])}. Go on with --resume {folder}, which "
            "also takes a larger budget, or give another --out."
        )
    model = dataclasses.replace(stored_model, given=model.given)
    check_model(folder / NETWORK_FILE, model)
    return dataclasses.replace(
        stored,
        algo=_algorithm_to_go_on(asked, stored),
        model=model,
        opponents=asked.opponents,
        init=asked.init,
        fault_policy=asked.fault_policy,
        commands=[*stored.commands, *asked.commands],
        trust_code=asked.trust_code,
    )


def check_opponents(learner: Learner, folder: Path | None) -> RunPlan:
    """Return the learner's plan with its opponents' hashes. Raises if it holds other ones.

    `folder` is the stored run's, for the error message.
    """
    plan, hashes, players = learner.plan, learner.opponents.hashes, learner.opponents.checked
    if change := find_changed_opponent(plan, hashes, players):
        label, source = change
        opponent = f"{label}, which reads {source}," if source else label
        raise UnoError(
            f"The opponent {opponent} has changed since {folder or 'the stored run'} began. Put it "
            f"back, or name it again to meet it as it is: {_naming_opponents(plan, folder)}"
        )
    read = {digest for player in players for digest in player.info.input_hashes()}
    return dataclasses.replace(plan, opponent_hashes=hashes, opponent_files=sorted(read))


def find_changed_opponent(
    plan: RunPlan, hashes: Sequence[str | None], players: Sequence[Player]
) -> tuple[str, str | None] | None:
    """Return the label of an opponent that differs from the stored plan's hashes, or None.

    `hashes` are those of the opponents' own files or states, as they are now. `players` may also
    read other files and environment variables; if one of those changed, its name comes second.
    """
    for spec, then, now in zip(
        plan.opponent_specs, plan.opponent_hashes or (), hashes, strict=False
    ):
        if then not in (None, now):
            return spec, None
    if plan.opponent_files is None:
        return None
    known = {*plan.opponent_files, *hashes}
    for player in players:
        for digest, name in player.info.input_hashes().items():
            if digest not in known:
                return player.label, name
    return None


def drop_opponent_hashes(plan: RunPlan) -> RunPlan:
    """Return the plan without its opponents' hashes, so that a changed opponent is accepted."""
    return dataclasses.replace(plan, opponent_hashes=None, opponent_files=None)


def _naming_opponents(plan: RunPlan, folder: Path | None) -> str:
    """Return the command that names the plan's opponents again, or its flags without a folder."""
    if any(map(_is_placeholder, plan.opponent_specs)):
        return "train(resume=..., opponent=...)"
    resume = ["uno", "train", "--resume", spec_of(folder)] if folder else []
    flags = [word for spec in plan.opponent_flags for word in ("--opponent", spec)]
    return command_line([*resume, *flags, *(["--trust-code"] if plan.trust_code else [])])


def record_changes(plan: RunPlan, stored: RunPlan, steps: int) -> RunPlan:
    """Return `plan`, with an entry in `changes` if resuming at `steps` alters the final weights.

    The entry holds the `stored` values that were replaced. maskable-ppo deals new games when it
    resumes, so it gets an entry even if no value changed.
    """

    def affecting_weights(each: RunPlan) -> dict[str, Any]:
        return {
            "budget": dataclasses.asdict(each.budget),
            "machine": each.machine and dataclasses.asdict(each.machine),
            "opponent_hashes": each.opponent_hashes,
            "opponent_files": each.opponent_files,
            "on_fault": each.fault_policy.on_fault,
        }

    then, now = affecting_weights(stored), affecting_weights(plan)
    before = {key: old for key, old in then.items() if old != now[key]}
    if not steps or (not before and not plan.is_maskable):
        return plan
    return dataclasses.replace(plan, changes=[*plan.changes, {"steps": steps, "before": before}])


def _compared_values(plan: RunPlan) -> dict[str, Any]:
    """Return what a repeated command must match besides its settings, by the names in errors."""
    return {
        "algo": _algorithm_label(plan),
        "model": plan.architecture.name,
        "seed": plan.seed,
        "steps": plan.budget.steps,
        "minutes": plan.budget.minutes and round(plan.budget.minutes, 9),
        "opponent": ", ".join(plan.opponent_flags),
        "init": plan.init_spec,
        "keep_every": plan.keep_every,
        **plan.tables[0].to_dict(),
    }


def _differences(then: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [
        f"{key} is {quoted(then.get(key))} there and {quoted(now.get(key))} here"
        for key in {**then, **now}
        if then.get(key) != now.get(key)
    ]
