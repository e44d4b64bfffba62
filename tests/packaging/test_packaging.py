"""Quick checks. `python tests/packaging/installs.py` makes real installs."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SETUP = PROJECT["tool"]["setuptools"]


def package_folders():
    for name, folder in SETUP["package-dir"].items():
        for marker in (ROOT / folder).rglob("__init__.py"):
            yield ".".join([name, *marker.parent.relative_to(ROOT / folder).parts]), marker.parent


def test_every_package_is_listed():
    assert {name for name, _ in package_folders()} == set(SETUP["packages"])


def test_every_data_file_is_shipped_and_both_packages_are_typed():
    patterns = SETUP["package-data"]["*"]
    shipped = {file for _, at in package_folders() for each in patterns for file in at.glob(each)}
    for folder in SETUP["package-dir"].values():
        files = {file for file in (ROOT / folder).rglob("*") if file.is_file()}
        data = {file for file in files if file.suffix != ".py" and "__pycache__" not in file.parts}
        assert ROOT / folder / "py.typed" in data
        assert data <= shipped


def test_the_floors_file_pins_each_dependency_at_its_floor():
    lines = (ROOT / "constraints-floors.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    for text in PROJECT["project"]["dependencies"]:
        wanted = Requirement(text)
        (floor,) = (each.version for each in wanted.specifier if each.operator == ">=")
        assert Version(pins[wanted.name]) == Version(floor)


@pytest.mark.slow
def test_imports_need_no_torch_and_leave_a_projects_own_agents_folder_alone(tmp_path):
    (tmp_path / "agents").mkdir()
    (tmp_path / "agents/__init__.py").write_text("OWNER = 'the user'\n")
    script = (
        "import sys, agents, uno_env, uno_agents, gymnasium;"
        "gymnasium.make_vec('uno_env/Uno-v0', opponents=uno_agents.load('saver'));"
        "print(agents.OWNER, 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.strip() == "the user False"
