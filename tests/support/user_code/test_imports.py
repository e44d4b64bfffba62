"""A player from FILE.py:NAME gets the modules in its own folder, whatever else is loaded."""

import importlib
import pickle
import subprocess
import sys
import textwrap
import types

import cloudpickle
import pytest

from uno_agents import load

PLAYER = """
import importlib, pickle, sys
from pathlib import Path
HERE = Path(__file__).parent
{top}

class Player:
    def __init__(self, rules):
        pass

    def act(self, observations, masks, rng):
        return masks.argmax(axis=1)

    def owner(self):
        {body}
"""
WAYS = {
    "plain": ("import utils", "return utils.OWNER"),
    "from": ("from utils import owner", "return owner()"),
    "lazy": ("", "import utils; return utils.OWNER"),
    "through another": ("import middle", "return middle.owner()"),
    "package": ("import kit.tools as tools", "return tools.OWNER"),
    "lazy package": ("", "import kit.tools; return kit.tools.OWNER"),
    "no __init__": ("from bare.utils import OWNER", "return OWNER"),
    "by name": ("", "return importlib.import_module('utils').OWNER"),
    "by pickle": ("", "return pickle.loads(b'cutils\\nowner\\n.')()"),
    "added path": ("sys.path.append(str(HERE / 'lib')); import far", "return far.OWNER"),
}


def write_player(folder, way):
    utils = f"OWNER = {folder.name!r}\ndef owner():\n    return OWNER\n"
    top, body = WAYS[way]
    files = dict.fromkeys(("utils.py", "kit/base.py", "bare/utils.py", "lib/far.py"), utils) | {
        "player.py": PLAYER.format(top=top, body=body),
        "middle.py": "def owner():\n    import utils\n    return utils.OWNER",
        "kit/__init__.py": "",
        "kit/tools.py": "from .base import OWNER",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return f"{folder / 'player.py'}:Player"


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))


@pytest.mark.parametrize("way", WAYS)
def test_two_players_each_get_their_own_modules(tmp_path, way):
    ann, bob = (load(write_player(tmp_path / name, way)) for name in ("ann", "bob"))
    assert [each.owner() for each in (ann, bob, ann)] == ["ann", "bob", "ann"]


@pytest.mark.slow
@pytest.mark.parametrize("allow", ["add_safe_globals([Net]); nullcontext()", "safe_globals([Net])"])
def test_torch_loads_the_classes_that_each_player_has_allowed(tmp_path, monkeypatch, allow):
    torch = pytest.importorskip("torch")
    net = "class Net:\n    owner = {!r}"
    saved = types.ModuleType("utils")
    exec(net.format("nobody"), vars(saved))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "utils", saved)
        torch.save(saved.Net(), tmp_path / "net.pt")

    def player(name, allow):
        spec = write_player(tmp_path / name, "plain")
        first, _, context = allow.rpartition("; ")
        top = "import torch; from torch.serialization import *; from contextlib import nullcontext"
        body = f"with {context}: return torch.load(HERE.parent / 'net.pt').owner"
        text = PLAYER.format(top=f"{top}\nfrom utils import Net\n{first}", body=body)
        (tmp_path / name / "player.py").write_text(text)
        (tmp_path / name / "utils.py").write_text(net.format(name))
        return load(spec)

    ann, bob, eve = player("ann", allow), player("bob", allow), player("eve", "nullcontext()")
    assert [each.owner() for each in (ann, bob, ann)] == ["ann", "bob", "ann"]
    with pytest.raises(pickle.UnpicklingError, match=r"utils\.Net"):
        eve.owner()
    # In a new process, the player is the first to import torch.
    script = "import uno_agents; print(uno_agents.load('ann/player.py:Player').owner())"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"ann"


@pytest.mark.parametrize("way", ["plain", "lazy", "by pickle"])
def test_a_player_and_its_caller_keep_their_own_module_of_one_name(tmp_path, monkeypatch, way):
    write_player(tmp_path / "host", way)
    monkeypatch.syspath_prepend(tmp_path / "host")
    own = importlib.import_module("utils")
    try:
        assert load(write_player(tmp_path / "ann", way)).owner() == "ann"
        assert pickle.loads(pickle.dumps(own.owner))() == "host"
        assert importlib.import_module("utils") is own
    finally:
        del sys.modules["utils"]


@pytest.mark.parametrize("way", ["plain", "lazy", "package", "added path"])
def test_loading_again_gets_an_edit_and_the_earlier_player_does_not(tmp_path, way):
    spec = write_player(tmp_path / "ann", way)
    before = load(spec)
    for file in (tmp_path / "ann").rglob("*.py"):
        file.write_text(file.read_text().replace("'ann'", "'new'"))
    assert (load(spec).owner(), before.owner()) == ("new", "ann")


def test_pickled_players_bring_their_modules_to_another_process(tmp_path):
    ways = [way for way in WAYS if way != "by pickle"]
    folders = [(tmp_path / way / name, way) for way in ways for name in ("ann", "bob")]
    players = cloudpickle.dumps([load(write_player(*each)) for each in folders])
    for file in tmp_path.rglob("*.py"):
        file.unlink()
    code = "import pickle, sys; print(*(p.owner() for p in pickle.load(sys.stdin.buffer)))"
    shown = subprocess.check_output([sys.executable, "-c", code], input=players)
    assert shown.split() == [b"ann", b"bob"] * len(ways)


def test_a_file_in_a_package_may_import_its_neighbors_in_any_way(tmp_path):
    write_player(tmp_path / "ann", "plain")
    top = "from . import base; import kit.tools, random"
    body = "return base.OWNER, kit.tools.OWNER, random.__name__"
    (tmp_path / "ann/kit/player.py").write_text(PLAYER.format(top=top, body=body))
    (tmp_path / "ann/kit/random.py").write_text("raise SystemExit('another entry of a contest')")
    assert load(f"{tmp_path / 'ann/kit/player.py'}:Player").owner() == ("ann", "ann", "random")


def test_a_helper_may_cache_its_compiled_code(tmp_path):
    spec = write_player(tmp_path / "ann", "from")
    helper = """
        import numba
        @numba.njit(cache=True)
        def owner():
            return 7
    """
    (tmp_path / "ann/utils.py").write_text(textwrap.dedent(helper))
    assert load(spec).owner() == 7
    code = f"import uno_agents; print(uno_agents.load({spec!r}).owner())"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"7"
