"""Imports run one way."""

import ast
import graphlib
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import uno_env

ROOT = Path(__file__).parents[1]
# A module may import from its own layer and from those before it.
LAYERS = [
    "uno_env",
    "uno_agents.support",
    "uno_agents.models",
    "uno_agents.players",
    "uno_agents.records",
    "uno_agents.analysis",
    "uno_agents.tournament",
    "uno_agents.reports",
    "uno_agents.datasets",
    "uno_agents.algorithms",
    "uno_agents.runs",
    "uno_agents.integrations",
    "uno_agents.ui",
    "uno_agents.cli",
]
# The modules that turn a user's choice into an object, and what they import from later layers.
FORWARD = {
    "players.loader": ["analysis.search", "integrations.sb3.player"],
    "players.sb3_policy": ["integrations.sb3.policy"],
    "tournament.evaluate": ["reports", "ui.replay_page"],
    "tournament.benchmark.run": ["reports"],
    "tournament.benchmark.candidate": ["integrations.sb3.archive"],
    "runs.session": ["integrations.sb3.trainer"],
}
# What `agents/` may use of `uno_env`: these modules whole, and these names of others.
OPEN_MODULES = [
    "actions",
    "cards",
    "effects",
    "events",
    "layout",
    "render.theme",
    "runner",
    "support",
    "text",
    "tree",
]
OPEN_NAMES = {
    "": [*uno_env.__all__, "__version__"],
    ".batch": ["Outcomes", "REWARDS"],
    ".engine.intrinsics": [
        *("CACHE_LINE", "as_intrinsic", "clear_bytes", "copy_bytes"),
        *("count_bits", "lowest_bit", "prefetch", "scratch"),
    ],
    ".engine.keys": ["fold_events"],
    ".engine.legality": ["is_bluff"],
    ".engine.observation": ["neighbor_row", "neighbor_seat", "seat_in_turn"],
    ".engine.scoring": ["POINTS_PER_REWARD"],
    ".engine.scripted": ["draw_four_is_honest", "held_of_color"],
    ".engine.vectors": [
        *("BLOCK", "Vector", "loader", "multiply_add"),
        *("nonzero_bits", "only", "store", "total", "transpose_block"),
    ],
    ".envs.canonical": ["canonical_view"],
    ".envs.opponents": ["OpponentPool"],
    ".envs.vector": ["UnoVectorEnv", "start_each_from"],
    ".history": ["Context", "Event", "Note", "first_key", "named_events"],
    ".observations": ["compact_observations"],
    ".policy": [
        "checked_compact_inputs",
        "checked_inputs",
        "no_legal_action",
        "Adapter",
        "wants_context",
    ],
    ".position": [
        "card_ids",
        "cards_left",
        "count_cards",
        "current_color",
        "match_scores",
        "top_card",
    ],
    ".rules": [
        "CHOICES",
        "OPTIONS",
        "PRESETS",
        "RANGES",
        "RulesLike",
        "changed_options",
        "named_settings",
    ],
}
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


def may_look_forward(module, name):
    allowed = FORWARD.get(module.removeprefix("uno_agents."), [])
    return f"{name}.".startswith(tuple(f"uno_agents.{each}." for each in allowed))


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_below(layer):
    height = LAYERS.index(layer)
    modules = [module for module in FILES if layer_of(module) == height]
    assert modules
    forward = {
        (module, name)
        for module in modules
        for name in imports_of(module)
        if (layer_of(name) or 0) > height and not may_look_forward(module, name)
    }
    assert forward == set()


def test_every_module_has_a_layer():
    assert [module for module in FILES if layer_of(module) is None] == ["uno_agents"]


def test_no_modules_import_each_other():
    def module_of(name):
        return name if name in FILES else name.rpartition(".")[0]

    modules = [module for module, path in FILES.items() if path.name != "__init__.py"]
    graph = {module: {module_of(name) for name in imports_of(module)} for module in modules}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(modules)


def test_agents_use_only_the_listed_names_of_the_environment():
    used = {
        name
        for module in FILES
        for name in imports_of(module)
        if module.startswith("uno_agents") and layer_of(name) == 0
    }
    opened = tuple(f"uno_env.{module}." for module in OPEN_MODULES)
    listed = {f"uno_env{module}.{name}" for module, names in OPEN_NAMES.items() for name in names}
    unlisted = {name for name in used - listed if not f"{name}.".startswith(opened) or "._" in name}
    assert unlisted == set()
    assert {name for name in listed - used if name.count(".") > 1} == set(), "no longer needed"


def test_agents_reach_into_no_private_attribute():
    attributes = [
        node
        for module, path in FILES.items()
        for node in ast.walk(ast.parse(path.read_text()))
        if module.startswith("uno_agents") and isinstance(node, ast.Attribute)
    ]
    private = {
        node.attr
        for node in attributes
        if re.match("_[a-z]", node.attr)
        and ast.unparse(node.value) not in ("self", "cls", "super()")
    }
    of_named_tuples = {"_asdict", "_fields", "_make", "_replace"}
    of_torch = {"_forward_hooks", "_forward_pre_hooks"}  # it has no public way to ask for these
    assert private <= of_named_tuples | of_torch


def test_the_architecture_page_names_every_folder_and_top_level_module():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    tree = set(re.findall(r"\w+", page.split("```")[1]))
    folders = {path.parent.name for path in FILES.values()}
    assert folders | {name.split(".")[1] for name in FILES if "." in name} <= tree


def test_torch_is_loaded_only_for_a_player_that_needs_it():
    code = "import sys, uno_agents; uno_agents.load('search:greedy'); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_trainer_and_the_players_know_no_particular_model():
    general = tuple(f"uno_agents.{name}." for name in ("algorithms", "runs", "players", "analysis"))
    names = {name for module in FILES if module.startswith(general) for name in imports_of(module)}
    assert not [
        name for name in names if re.search("move_scorer|lookahead|note_taker|recurrent", name)
    ]
