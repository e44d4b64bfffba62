"""Running `uno evaluate`, and the players that tests enter."""

import contextlib
import io
import json
import subprocess
import sys
import textwrap
import time
from typing import NamedTuple
from unittest import mock

from uno_agents.cli import main
from uno_agents.players.loader import load_player
from uno_agents.tournament.entrants import entrant_of
from uno_env import Rules

PLAYER = """
import os, sys, time
import numpy as np
from uno_env import ScriptedPlayer, decode_observation

class Player:
    def __init__(self, rules):
        self.rules, self.greedy = rules, ScriptedPlayer("greedy")

    def act(self, observations, masks, rng):
        actions = self.greedy.act(observations, masks, rng)
{}
        return actions
"""


class Run(NamedTuple):
    status: int
    stdout: str
    stderr: str
    results: dict | None

    def matchup(self, player, opponent):
        entries = self.results["matchups"]
        return next(e for e in entries if (e["player"], e["opponent"]) == (player, opponent))


def arguments(out, *words, **options):
    flags = [(f"--{name.replace('_', '-')}", value) for name, value in options.items()]
    return [str(word) for pair in [("--out", out), *flags, words] for word in pair]


def evaluate(out, *words, **options):
    """Run the command in this process, on one core unless `threads` says otherwise."""
    return run_command(arguments(out, *words, **{"threads": 1, **options}), out)


def run_command(words, out):
    stdout, stderr, status = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["evaluate.py", *words]),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
    ):
        try:
            main("evaluate")
        except SystemExit as ended:
            status = ended.code
    return Run(status, stdout.getvalue(), stderr.getvalue(), read_results(out))


def start_evaluate(words, **settings):
    """The command in a process group of its own. It sees two cores, whatever the machine has."""
    program = (
        "import uno_agents.support.cores as t; t.usable_cores = lambda: 2;"
        "from uno_agents.cli import main; main('evaluate')"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", program, *words]
    return subprocess.Popen(command, start_new_session=True, **pipes, **settings)


def entrant(spec, trust_code=False):
    """The entrant that a spec makes at the classic table."""
    with contextlib.closing(load_player(spec, Rules(), trust_code)) as player:
        return entrant_of(spec, player)


def read_results(out):
    file = out / "results.json"
    return json.loads(file.read_text()) if file.is_file() else None


def measured(results):
    """All that the seed fixes."""
    return {key: value for key, value in results.items() if key != "timing"}


def counted(entry):
    """An entry of stored results without its interval, which a later release may correct."""
    return {key: value for key, value in entry.items() if key not in ("low", "high")}.items()


def write_player(file, code="pass"):
    """The spec of a player that chooses as `greedy` does, and then runs `code`."""
    file.parent.mkdir(exist_ok=True)
    file.write_text(PLAYER.format(textwrap.indent(textwrap.dedent(code), " " * 8)))
    return f"{file}:Player"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def wait_until(condition, process=None):
    deadline = time.monotonic() + 240
    while not (found := condition()):
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found
