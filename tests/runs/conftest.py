import shutil

import pytest

from tests.runs.helpers import tiny_run


@pytest.fixture(scope="session")
def original_run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("uno_agents.runs.reporter.BASELINE_GAMES", 20)
        return tiny_run(tmp_path_factory.mktemp("run")).folder


@pytest.fixture
def run(original_run, tmp_path):
    """The folder `run` in `tmp_path`, with a copy of a finished `tiny_run` of one rollout."""
    return shutil.copytree(original_run, tmp_path / "run")
