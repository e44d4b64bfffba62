"""`uno solve`: find a small table's equilibrium, in a folder that resumes and loads as a player."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from uno_env import Rules, UnoError, tree
from uno_env.support.arrays import Array
from uno_env.support.errors import real_number

from ...models.checkpoint import read_tensors, write_tensors
from ...players.solution import save_solution
from ...support.processes import stop_requests
from ...support.run_files import NETWORK_FILE
from ...support.storage import holds_files, locked
from ...support.terminal import notify
from . import passes
from .form import SmallGame
from .responses import edges

STATE_FILE = "regrets.safetensors"
_ITERATIONS_BETWEEN_CHECKS, _SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_SAVES = 10, 5, 30


def solve(rules: Rules, folder: Path, target: float) -> dict[str, Any]:
    """Run discounted CFR, from what `folder` holds, until the exploitability is under `target`.

    Returns the solution's metadata, such as its `iterations` and `exploitability`.
    After a stop signal, it saves and raises `KeyboardInterrupt`.
    """
    target = real_number("--target", target, 1e-7, 0.5)
    estimate = tree.estimated_histories(rules)
    if (holds_files(folder) and not (folder / STATE_FILE).is_file()) or folder.is_file():
        raise UnoError(f"{folder} holds something other than a solution. Give another --out.")
    with locked(folder):
        saved = read_tensors(folder / STATE_FILE) if (folder / STATE_FILE).exists() else None
        if saved and saved.metadata.get("rules") != rules.to_dict():
            raise UnoError(f"{folder} holds the solution of other rules. Give another --out.")
        notify(f"Walking about {estimate:,.0f} histories ({rules}).")
        game = SmallGame(rules)
        metadata: dict[str, Any] = {"iterations": 0, "seconds": 0.0, "exploitability": 0.5}
        metadata |= {"rules": rules.to_dict(), "histories": game.histories}
        state = np.zeros((2, game.sequences))  # the regrets, and the sums for the average policy
        if saved:
            metadata, state = saved.metadata, saved.tensors["state"].numpy()
        _iterate(game, state, metadata, folder, target)
    if metadata["exploitability"] >= target:
        notify(f"Stopped and saved. The same command goes on from what is in {folder}.")
        raise KeyboardInterrupt
    return metadata


def _iterate(
    game: SmallGame, state: Array, metadata: dict[str, Any], folder: Path, target: float
) -> None:
    """Update `state` and `metadata` in place until the target or a stop signal, and save them."""
    form, (regrets, sums), policy_file = game.form, state, folder / NETWORK_FILE

    def save() -> None:
        write_tensors(folder / STATE_FILE, {"state": torch.from_numpy(state)}, metadata)
        save_solution(policy_file, game.keys, form.starts, passes.policy_of(form, sums), metadata)

    last = last_line = last_save = time.monotonic()
    done = metadata["iterations"]
    with stop_requests() as stop:
        while metadata["exploitability"] >= target and not stop.is_set():
            passes.iterate(form, regrets, sums, done, done + _ITERATIONS_BETWEEN_CHECKS)
            metadata["iterations"] = done = done + _ITERATIONS_BETWEEN_CHECKS
            metadata["exploitability"] = sum(edges(game, passes.policy_of(form, sums))) / 2
            now = time.monotonic()
            metadata["seconds"], last = metadata["seconds"] + now - last, now
            if now > last_line + _SECONDS_BETWEEN_LINES:
                last_line = now
                notify(f"{done:,} iterations: {metadata['exploitability']:.5f}")
            if now > last_save + _SECONDS_BETWEEN_SAVES:
                last_save = now
                save()
        # The file decides, since a kill between the two writes of `save` leaves an old policy.
        if not policy_file.exists() or read_tensors(policy_file).metadata["iterations"] != done:
            save()
