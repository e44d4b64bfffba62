"""Run the examples that need other frameworks, each in a virtual environment of its own.

They pin packages that the development set-up pins differently. The first run installs
`requirements/NAME.txt` and this checkout into `.venv-NAME`.
"""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent
SHORT = {"torchrl": "torchrl_aec.py", "rllib": "rllib_masking.py", "jax": "jax_ppo.py"}
SCRIPTS = SHORT | {"trl": "trl_grpo.py"}  # which takes an hour, so "all" leaves it out
# Keeps Ray on the loopback address, on Linux too. Ray reads it on import.
LOCAL_RAY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def prepared_python(name):
    project, requirements = EXAMPLES.parent, EXAMPLES / "requirements" / f"{name}.txt"
    folder = project / f".venv-{name}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    wanted = requirements.read_bytes() + (project / "pyproject.toml").read_bytes()
    installed = folder / "installed"
    if not installed.exists() or installed.read_bytes() != wanted:
        print(f"Installing {name} into {folder} ...", file=sys.stderr)
        venv.create(folder, with_pip=not python.exists(), symlinks=os.name != "nt")
        install = [python, "-m", "pip", "install", "-q", "-r", requirements, "-e", project]
        subprocess.run(install, check=True)
        installed.write_bytes(wanted)
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", choices=[*SCRIPTS, "all"], default="all")
    parser.add_argument("rest", nargs=argparse.REMAINDER, help="the example's budget and flags")
    arguments = parser.parse_args()
    try:
        for name in SHORT if arguments.name == "all" else [arguments.name]:
            command = [prepared_python(name), EXAMPLES / SCRIPTS[name], *arguments.rest]
            print(f"Running {SCRIPTS[name]} ...", file=sys.stderr)
            subprocess.run(command, check=True, env=os.environ | LOCAL_RAY)
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
