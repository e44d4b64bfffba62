"""Install the last commit as users do, and use it from another folder. It takes some minutes.

Usage: python tests/packaging/installs.py

One clean environment gets a built wheel, and then the local git URL. Each install is made read-only
and is used without a writable home, in a project that has its own `agents` folder. Root ignores
write bits, so it runs the commands as `nobody`, who must be able to read this Python.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIRST_STEP = (
    "import uno_env; e = uno_env.env(); e.reset(0); e.last(); e.step(e.game.legal_actions()[0])"
)
IMPORTS = """
import os, pathlib, sys
import agents, uno_agents, uno_env
assert agents.OWNER == "the user" and "torch" not in sys.modules
for package in (uno_env, uno_agents):
    folder = pathlib.Path(package.__file__).parent
    assert folder.is_relative_to(sys.prefix) and (folder / "py.typed").exists()
    assert not os.access(folder, os.W_OK)
"""


class Sandbox:
    def __init__(self, folder):
        self.folder, self.environment = folder, folder / "venv"
        self.project, temporary = folder / "project", folder / "tmp"
        (self.project / "agents").mkdir(parents=True)
        (self.project / "agents/__init__.py").write_text('OWNER = "the user"\n')
        temporary.mkdir()
        self.user = "nobody" if os.getuid() == 0 else None
        if self.user:
            for each in (folder, self.project, temporary):
                shutil.chown(each, self.user)
        self.variables = {"PATH": os.defpath, "HOME": os.devnull, "TMPDIR": str(temporary)}
        venv.create(self.environment, with_pip=True, symlinks=True)

    def pip(self, *arguments):
        subprocess.run([self.environment / "bin/pip", "-q", *arguments], check=True)

    def allow_writing(self, allowed):
        subprocess.run(["chmod", "-R", "u+w" if allowed else "a-w", self.environment], check=True)

    def run(self, program, *arguments):
        """Returns what it printed on standard error."""
        done = subprocess.run(
            [self.environment / "bin" / program, *arguments],
            cwd=self.project,
            env=self.variables,
            user=self.user,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(f"{program} {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
        return done.stderr


def processor_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def use(sandbox, name):
    sandbox.allow_writing(False)
    sandbox.run("python", "-c", IMPORTS)
    first = sandbox.run("python", "-c", FIRST_STEP)
    # The second install has the same sources, so it finds the compiled engine.
    assert name != "wheel" or "is compiling" in first, first
    wall, processor = time.perf_counter(), processor_seconds()
    later = sandbox.run("python", "-c", FIRST_STEP)
    wall, processor = time.perf_counter() - wall, processor_seconds() - processor
    assert "is compiling" not in later, later
    print(f"{name}: a later first step came after {wall:.2f} s ({processor:.2f} s of CPU)")

    sandbox.run("uno", "train", "--steps", "1000", "--set", "max_turns=50", "--out", f"runs/{name}")
    players = [f"runs/{name}", "greedy", "casual"]
    sandbox.run(
        "uno", "evaluate", *players, "--games", "20", "--set", "max_turns=200", "--out", name
    )
    assert len(json.loads((sandbox.project / name / "results.json").read_text())["matchups"]) == 6
    print(f"{name}: uno train and uno evaluate work", flush=True)
    sandbox.allow_writing(True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        sandbox, clone = Sandbox(Path(folder)), Path(folder, "clone")
        subprocess.run(["git", "clone", "-q", ROOT, clone], check=True)
        sandbox.pip("wheel", "--no-deps", "--wheel-dir", folder, clone)
        (wheel,) = Path(folder).glob("*.whl")
        sandbox.pip("install", "-c", clone / "constraints.txt", wheel)
        use(sandbox, "wheel")
        sandbox.pip("uninstall", "-y", "uno-env")
        sandbox.pip("install", "-c", clone / "constraints.txt", f"git+{clone.as_uri()}")
        use(sandbox, "git")


if __name__ == "__main__":
    main()
