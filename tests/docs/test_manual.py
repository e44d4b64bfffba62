"""The manual's tables, and its pages on the rules and the environment, keep up with the code."""

import re
from pathlib import Path

from tests.docs.manual import DOCS, GENERATED, PAGES, TABLES, refreshed
from uno_env import CANONICAL_FIELDS, Rules
from uno_env.actions import ACTION_COUNT
from uno_env.engine.state import BEHAVIORS
from uno_env.layout import OBSERVATION_SIZE
from uno_env.rules import OPTIONS

RULES = (DOCS / "rules.md").read_text("utf-8")
ENVIRONMENT = (DOCS / "environment.md").read_text("utf-8")


def test_the_generated_tables_are_up_to_date():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert {found[2] for found in GENERATED.finditer(text)} == set(TABLES)
    assert refreshed(text) == text, "run: python -m tests.docs.manual"


def test_the_prose_explains_every_option_and_count():
    rules, environment = (GENERATED.sub("", text) for text in (RULES, ENVIRONMENT))
    assert [name for name in OPTIONS if f"`{name}" not in rules] == []
    assert [name for name in BEHAVIORS if f"`{name}`" not in environment] == []
    assert f"{OBSERVATION_SIZE} numbers" in environment
    assert f"{CANONICAL_FIELDS.size} numbers" in environment
    assert f"{ACTION_COUNT} actions" in environment


def test_the_example_rule_file_loads(tmp_path):
    (tmp_path / "table.toml").write_text(re.search(r"```toml\n(.*?)```", RULES, re.DOTALL)[1])
    assert Rules.load(tmp_path / "table.toml").custom_cards[0][0].count == 3


def test_each_numbered_rule_has_a_test_that_names_it():
    tests = "".join(
        file.read_text("utf-8") for file in Path(__file__).parents[1].glob("engine/*.py")
    )
    numbers = re.findall(r"^(\d+)\. ", RULES, re.MULTILINE)
    assert numbers == [str(number) for number in range(1, 23)]
    assert set(re.findall(r"def test_rule_(\d+)_", tests)) == set(numbers)
