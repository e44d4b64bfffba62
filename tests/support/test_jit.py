import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import uno_env
from uno_env.support import jit_cache

PACKAGE = Path(uno_env.__file__).parent
DECORATOR = re.compile(r"^@(kernel|inlined|rare|(light_)?entry_point)$", re.MULTILINE)
# The smallest entry point, which calls a kernel in another file.
ASK = """
import numpy as np
from uno_env import Rules
from uno_env.engine import loops, options
games = options.blank_record(Rules())[None].copy()
print(loops.first_illegal(games, np.zeros(1, np.int64), np.zeros(1, np.int64)))
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the package with a cache of its own."""
    copy = tmp_path / "uno_env"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(jit_cache, "_PACKAGE", copy)
    return copy


def find_folder():
    jit_cache._kernel_sources.cache_clear()
    return jit_cache.cache_folder.__wrapped__()


def run(code, folder):
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    return done.stdout.strip(), done.stderr


def test_the_first_use_compiles_later_ones_do_not_and_an_edit_takes_effect(package):
    def ask():
        printed, said = run(ASK, package.parent)
        return printed, said.count("is compiling")

    assert ask() == ("0", 1)
    assert ask() == ("0", 0)
    with (package / "engine/phases.py").open("a") as source:
        source.write("\n\n@kernel\ndef is_legal(game, action):\n    return True\n")
    assert ask() == ("-1", 1)


def test_an_edit_to_a_kernel_in_another_folder_of_another_package_takes_effect(package):
    other = package.with_name("other")
    for folder in ("near", "far"):
        (other / folder).mkdir(parents=True)
    (other / "near/loop.py").write_text(
        "from uno_env.support.jit import entry_point\nfrom ..far.rule import rule\n"
        "@entry_point\ndef loop():\n    return rule()\n"
    )
    for answer in ("1", "20"):
        (other / "far/rule.py").write_text(
            f"from uno_env.support.jit import kernel\n@kernel\ndef rule():\n    return {answer}\n"
        )
        assert run("from other.near.loop import loop; print(loop())", package.parent)[0] == answer


def test_every_file_with_a_kernel_or_its_constants_names_the_cache_folder(package):
    names = ("actions", "cards", "layout", "rules", "support/jit", "support/jit_compiler")
    constants = [package / f"{name}.py" for name in names]
    kernels = [path for path in package.rglob("*.py") if DECORATOR.search(path.read_text())]
    sources = {*package.glob("engine/*.py"), package / "envs/canonical/fields.py"}
    sources, folders = sources | {*constants, *kernels}, {find_folder()}
    for source in sources:
        source.write_text(source.read_text() + "# edited\n")
        folders.add(find_folder())
    assert len(folders) == len(sources) + 1


def test_a_numba_without_the_cache_that_we_know_runs_uncached_and_says_so(package):
    renamed = "import numba.core.dispatcher as d; d.Dispatcher.enable_caching = lambda self: None"
    printed, said = run(renamed + ASK, package.parent)
    assert (printed, said.count("cannot use the cache of Numba")) == ("0", 1)
    assert not list(package.parent.rglob("*.nb[ci]"))


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="needs file owners")
def test_with_nowhere_else_to_write_only_a_private_temporary_folder_is_used(package, monkeypatch):
    blocked = package / "__pycache__"
    blocked.touch()  # nobody, not even root, can make a folder under a file
    for variable in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(blocked))
    monkeypatch.setattr(jit_cache.tempfile, "gettempdir", lambda: str(package.parent))
    private = package.parent / f"uno-env-{os.getuid()}"
    assert find_folder().parent == private
    private.chmod(0o777)
    assert find_folder() is None


def test_processes_that_compile_at_once_cannot_mix_up_their_code(tmp_path):
    first, second = (jit_cache.CompiledFiles(tmp_path, find_folder) for _ in range(2))
    assert first.load("int8") is second.load("float32") is None
    first.save("int8", "one"), second.save("float32", "other")
    assert (second.load("int8"), first.load("float32")) == ("one", "other")


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path):
    files = jit_cache.CompiledFiles(tmp_path, find_folder)
    files.save("key", "code" * 100)
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:50])
    assert files.load("key") is None
    gone = jit_cache.CompiledFiles(tmp_path / "gone", find_folder)
    gone.save("key", "code")
    assert gone.load("key") is None
