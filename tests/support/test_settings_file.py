"""Rule files, as people really save them."""

import json
import re

import pytest

from uno_env import Game, Rules, UnoError

CARDS = [[{"effect": "replace-color", "who": "fewest"}], []]
WANTED = Rules.preset("classic-swap", players=4, jump_in=True, stacking="same", custom_cards=CARDS)
TEXTS = {
    "toml": """# Zoë's table [[[[[[[[[[[[[[[[[[[[
preset = "classic-swap"
players = 4
"jump_in" = true
stacking = "same"
custom_cards = [[{effect = "replace-color", who = "fewest"}], []]
""",
    "json": json.dumps(WANTED.to_dict(), indent=1),
}


def in_other_words(text, change):
    return re.sub(r'"[a-z_-]+"', lambda name: change(name.group()), text).encode()


SAVED_AS = {
    "plain": lambda text: text.encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16, big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-16, no BOM": lambda text: text.encode("utf-16-le"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "capitals": lambda text: in_other_words(text, str.upper),
    "spaces": lambda text: in_other_words(text, lambda name: re.sub("[-_]", " ", name).title()),
    "underscores": lambda text: in_other_words(text, lambda name: name.replace("-", "_")),
    "hyphens": lambda text: in_other_words(text, lambda name: name.replace("_", "-")),
}


@pytest.mark.parametrize("suffix", TEXTS)
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, suffix, form):
    file = tmp_path / f"table.{suffix}"
    file.write_bytes(SAVED_AS[form](TEXTS[suffix]))
    assert Rules.load(file) == WANTED


def test_a_file_will_do_wherever_rules_are_asked_for_and_keywords_win(tmp_path):
    file = tmp_path / "Table.TOML"
    file.write_text('players = 4\ntarget_score = "none"')
    assert Game(file, 0).rules == Rules.preset("classic", players=4)
    assert Game(str(file), 0, players=3).rules == Rules.preset("classic", players=3)


BAD_FILES = [
    (
        "a.toml",
        "jumpin_ = true\nstaking = 'any'",
        "Unknown option 'staking'. Did you mean 'stacking'?",
    ),
    ("a.toml", "[rules]\nplayers = 4", "Unknown option 'rules'"),
    ("a.toml", "players = 40", "players must be a whole number from 2 to 10"),
    ("a.toml", "players = 2\nplayers 3", "line 2"),
    ("a.toml", "players = 2\nPlayers = 3", "players is given twice"),
    ("a.json", '{"players": 2, "players": 3}', "'players' is given twice"),
    ("a.json", '{"players": 2', "is not valid JSON"),
    ("a.json", "[]", "must hold one object"),
    ("a.toml", "\ufeff\r\n", "is empty"),
    ("a.yaml", "players: 2", "must be a .toml or a .json file"),
    ("a.toml", "#" * 1_000_001, "over the limit of 1 MB"),
    ("a.json", "[" * 900_000, "nests deeper than the limit"),
    ("a.json", '{"a":' * 100_000, "nests deeper than the limit"),
    ("a.toml", "a = " + "[" * 900_000, "nests deeper than the limit"),
    ("a.toml", "a." * 400_000 + "a = 1", "nests deeper than the limit"),
    ("a.json", '{"players": ' + "9" * 900_000 + "}", "is not valid JSON"),
]


@pytest.mark.parametrize(
    ("name", "text", "message"), BAD_FILES, ids=[each[2] for each in BAD_FILES]
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(UnoError, match=f"{name}.*{re.escape(message)}"):
        Rules.load(tmp_path / name)


def test_a_path_that_leads_to_no_file_is_refused(tmp_path):
    (tmp_path / "folder.toml").mkdir()
    for path in (tmp_path / "missing.toml", tmp_path / "folder.toml", "~no-such-user/a.toml"):
        with pytest.raises(UnoError, match=r"Cannot read .* Check the path"):
            Rules.load(path)
    with pytest.raises(UnoError, match="Give the path"):
        Rules.load(None)
