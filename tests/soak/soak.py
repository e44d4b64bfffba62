"""The seed fixes the hits and their delays. What the command is doing just then is up to chance."""

import contextlib
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter

import psutil

from tests.tournament.evaluating import measured, write_player
from uno_agents.models.checkpoint import read_tensors

# Short runs with many checkpoints, so that most of a run's time is in what a hit could harm.
UNO = """
import sys
if sys.argv[1] != "evaluate":
    from uno_agents.runs import loop, reporter
    from uno_agents.algorithms import ppo
    loop.FIRST_CHECKPOINT_GAP, reporter.BASELINE_GAMES = 0.1, 2
    ppo.FINE_TUNING["minibatch"] = 32
from uno_agents.cli import main
main()
"""
# It does what the file `fault` says. If it is to be let off, it also raises at some positions.
PLAYER = """
if os.path.exists("fault"):
    exec(open("fault").read())
if os.path.exists("let-off"):
    assert not (masks[:, self.rules.action_id("challenge")] & (observations[:, 0] > 0)).any()
"""
FAULTS = [
    "import ctypes; ctypes.string_at(0)",
    "os._exit(0)",
    "sys.exit(0)",
    "time.sleep(999)",
    "actions[:] = -1",
]
_LIMITED = "--decision-seconds 0.5"
_TRAIN = "train --tune width=16 --tune minibatch=32 --set max_turns=99 --opponent mine.py:Player"
_EVALUATE = "evaluate mine.py:Player greedy casual --record 2 --threads 2"
JOBS = {
    "train": f"{_TRAIN} --steps 20000 --opponent past --keep-every 5000 {_LIMITED}",
    "exploit": f"exploit mine.py:Player --steps 8000 --games 100 --set max_turns=30 {_LIMITED}",
    "evaluate": f"{_EVALUATE} --games 12000 {_LIMITED}",
    "train, let off": f"{_TRAIN} --model recurrent --steps 10000 --players 3 --on-fault forfeit",
    "evaluate, let off": f"{_EVALUATE} --games 1500 --rules barbie --players 3 --on-fault random",
}
# With the statuses that may follow, unless the command was all but done. Python itself is ended
# by a SIGTERM that comes before the command has begun.
HITS = {"SIGKILL": {-9}, "lost worker": set(), "SIGTERM": {130, -15}, "faulty player": {1}}


def soak(name, hits, seed, folder, flags=""):
    """Run the job, with any more flags, until so many hits have landed. Returns their counts."""
    rng, job, landed = random.Random(f"{name} {seed}"), Job(name, folder, flags), Counter()
    started = time.monotonic()
    assert job.run("undisturbed") == (0, False)
    seconds, expected = time.monotonic() - started, job.result("undisturbed")
    kinds = [hit for hit in HITS if hit != "faulty player" or "let off" not in name]
    kinds = itertools.islice(itertools.cycle(kinds), list(JOBS).index(name), None)
    hit = next(kinds)
    while landed.total() < hits:
        out, status = f"after-{landed.total()}-{rng.randrange(10**6)}", None
        while status != 0:
            due = hit if landed.total() < hits else None
            status, has_landed = job.run(out, due, rng.uniform(0, 0.9 * seconds), rng)
            if has_landed:
                landed[hit], hit = landed[hit] + 1, next(kinds)
        assert job.result(out) == expected, f"{name} ended differently in {folder / out}"
    return landed


class Job:
    def __init__(self, name, folder, flags):
        self.words, self.folder = f"{JOBS[name]} {flags}".split(), folder
        write_player(folder / "mine.py", PLAYER)
        if "let off" in name:
            (folder / "let-off").touch()

    def run(self, out, hit=None, delay=0, rng=None):
        """The exit status, and whether the hit landed."""
        words = [*self.words, "--out", out]
        if words[0] == "train" and (self.folder / out / "run.json").exists():
            words = ["train", "--resume", out, "--trust-code"]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "SOAK": str(self.folder)}
        with (self.folder / "log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-c", UNO, *words],
                cwd=self.folder,
                env=environment,
                stdout=log,
                stderr=log,
            )
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(delay)
            has_landed = bool(hit) and process.poll() is None and self.hit(process, hit, rng)
            status = process.wait(600)
        finally:
            process.kill()
            (self.folder / "fault").unlink(missing_ok=True)
        printed = (self.folder / "log").read_text()
        story = f"{' '.join(words)}, {hit} after {delay:.2f} s, status {status}:\n{printed}"
        assert status in {0, *(HITS[hit] if has_landed else ())}, story
        assert "Traceback" not in printed, story
        assert status != 1 or "Error: mine.py:Player " in printed, story
        deadline = time.monotonic() + 30
        while left := self.processes():
            assert time.monotonic() < deadline, f"{left} outlived {story}"
            time.sleep(0.05)
        return status, has_landed and (hit != "faulty player" or status == 1)

    def hit(self, process, hit, rng):
        if hit == "faulty player":
            (self.folder / "partial").write_text(rng.choice(FAULTS))
            (self.folder / "partial").rename(self.folder / "fault")
        elif hit == "lost worker":
            place = rng.random()
            while process.poll() is None:
                if workers := self.processes("popen_loky"):
                    with contextlib.suppress(psutil.NoSuchProcess):
                        workers[int(place * len(workers))].kill()
                        return True
                time.sleep(0.05)
            return False
        else:
            process.send_signal(getattr(signal, hit))
        return True

    def processes(self, running=""):
        """Those that this job's commands have started, which have its mark in their environment."""
        return [
            each
            for each in psutil.process_iter(["environ", "cmdline"])
            if (each.info["environ"] or {}).get("SOAK") == str(self.folder)
            and running in " ".join(each.info["cmdline"] or ())
        ]

    def result(self, out):
        """All that the seed fixes."""
        folder = self.folder / out
        if self.words[0] == "evaluate":
            records = {file.name: file.read_bytes() for file in folder.glob("games/*.jsonl")}
            return measured(json.loads((folder / "results.json").read_text())), records
        found = {}
        for file in [folder / "policy.safetensors", *folder.glob("snapshots/[0-9]*")]:
            tensors, facts = read_tensors(file)
            weights = {name: each.numpy().tobytes() for name, each in tensors.items()}
            found[file.name] = weights, facts | {"seconds": None, "commands": None}
        if self.words[0] == "exploit":
            found["result"] = json.loads((folder / "exploit.json").read_text()) | {"seconds": None}
        return found
