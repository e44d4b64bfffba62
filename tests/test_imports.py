"""Imports run one way."""

import ast
import graphlib
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A module may import from its own layer and from those before it.
LAYERS = [
    "uno_env",
    "uno_agents.terminal",
    "uno_agents.storage",
    "uno_agents.players",
    "uno_agents.watch",
    "uno_agents.tournament",
    "uno_agents.training",
    "uno_agents.cli",
]
FILES = {
    ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts]).removesuffix(
        ".__init__"
    ): path
    for package, folder in [("uno_env", "uno_env"), ("uno_agents", "agents")]
    for path in (ROOT / folder).rglob("*.py")
}


def imports_of(module):
    """Dotted names, with the imported name last."""
    path = FILES[module]
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


def layer_of(name):
    return next((n for n, layer in enumerate(LAYERS) if f"{name}.".startswith(f"{layer}.")), None)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_below(layer):
    height = LAYERS.index(layer)
    names = {name for module in FILES if layer_of(module) == height for name in imports_of(module)}
    assert names
    assert not {name for name in names if (layer_of(name) or 0) > height}


def test_every_module_has_a_layer():
    assert [module for module in FILES if layer_of(module) is None] == ["uno_agents"]


def test_no_modules_import_each_other():
    def module_of(name):
        return name if name in FILES else name.rpartition(".")[0]

    modules = [module for module, path in FILES.items() if path.name != "__init__.py"]
    graph = {module: {module_of(name) for name in imports_of(module)} for module in modules}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(modules)


def test_agents_keep_out_of_the_engine_and_of_private_names():
    names = {
        name for module in FILES if module.startswith("uno_agents") for name in imports_of(module)
    }
    inner = {name for name in names if name.startswith("uno_env.engine") or "._" in name}
    assert inner <= {"uno_env.__version__"}


def test_torch_is_loaded_only_for_a_player_that_needs_it():
    code = "import sys, uno_agents; uno_agents.load('search:greedy'); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
