"""A user's own player: `FILE.py:NAME` or `module:NAME`, where `NAME(rules)` makes it."""

import hashlib
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from uno_env import Policy, Rules, UnoError
from uno_env.support.errors import unknown_name


def load_custom(source: str, name: str, rules: Rules) -> Policy:
    try:
        module = _import_file(Path(source)) if source.endswith(".py") else _import_module(source)
        if not hasattr(module, name):
            public = [each for each in vars(module) if not each.startswith("_")]
            raise unknown_name(f"name in {source}:", name, public)
        player = getattr(module, name)(rules)
    except UnoError:
        raise
    except (Exception, SystemExit) as error:
        raise UnoError(
            f"Could not make the player {source}:{name}: {type(error).__name__}: {error}. "
            f"{name}(rules) must return an object with an act method."
        ) from error
    if not isinstance(player, Policy):
        raise UnoError(
            f"{source}:{name} returned a {type(player).__name__}. "
            "It must return an object with act(observations, masks, rng)."
        )
    return player


def _import_module(name: str) -> ModuleType:
    # The installed command, unlike `python evaluate.py`, does not look in the current folder.
    _look_in(Path.cwd())
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    file = path.expanduser().resolve()
    if not file.is_file():
        raise UnoError(f"There is no file {path}. Check the path.")
    name = f"uno_player_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    _look_in(file.parent)
    spec.loader.exec_module(module)
    return module


def _look_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
