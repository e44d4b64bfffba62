import json
import re

import pytest

from tests.datasets.reading import rows_in
from tests.records.games import EVERYTHING
from uno_agents import TextPlayer, dataset, move_reward, move_values
from uno_agents.datasets.rows import text_row
from uno_env import Game, Rules, UnoError, parse_action
from uno_env.actions import PHASES
from uno_env.rules import CHOICES, OPTIONS, PRESETS
from uno_env.text.words import QUESTIONS

CLASSIC = Rules().to_dict() | {"reshuffle": True}
HOUSE_RULES = [
    *({name: word} for name, words in CHOICES.items() for word in words if word != CLASSIC[name]),
    *({name: not CLASSIC[name]} for name in OPTIONS if isinstance(CLASSIC.get(name), bool)),
    {"target_score": 100, "first_player": "random", "uno_penalty": 4},
]
TABLES = {
    **{name: Rules.preset(name) for name in PRESETS},
    **{str(options): Rules(players=4, **options) for options in HOUSE_RULES},
    "everything": EVERYTHING,
    "everything for ten": Rules.resolve(EVERYTHING, players=10, hand_size=2),
}


def listed_in(prompt):
    return re.findall(r"^- (.*)$", prompt.rpartition("Your legal moves:")[2], re.MULTILINE)


def checked_rows(rules, decisions, folder):
    """Return the rows of a dataset, after checking the words of every legal move in them."""
    # Short rounds reach the rare decisions sooner, and `random` takes every kind of move.
    rules = Rules.resolve(rules, hand_size=min(rules.hand_size, 3), max_turns=40)
    rows = rows_in(dataset("random", folder / "a.jsonl", decisions, rules=rules))
    assert len(rows) == decisions
    for row in rows:
        moves, actions = row["legal_moves"], row["legal_actions"]
        assert moves == listed_in(row["prompt"])
        assert len(set(moves)) == len(actions) > 1
        assert row["answer"] == moves[actions.index(row["action"])]
        assert Rules.resolve(json.loads(row["rules"])) == rules
        assert parse_action(row["completion"], actions, rules) == row["action"]
        assert parse_action(row["answer"], actions, rules) == row["action"]
        assert [parse_action(f"Answer: {move}", actions, rules) for move in moves] == actions
    return rows


@pytest.mark.parametrize("table", TABLES)
def test_every_answer_is_listed_in_its_prompt_and_parses_back(table, tmp_path):
    checked_rows(TABLES[table], 100, tmp_path)


@pytest.mark.slow
def test_so_is_every_answer_to_every_kind_of_question(tmp_path):
    rows = checked_rows(EVERYTHING, 1200, tmp_path)
    asked = {row["prompt"].rpartition(". Your legal moves:")[0].split("\n")[-1] for row in rows}
    assert asked == {QUESTIONS[phase] for phase in PHASES if phase != "over"}
    kinds = {tuple((key, type(value)) for key, value in row.items()) for row in rows}
    assert len(kinds) == 1


@pytest.mark.slow
def test_a_coach_values_each_move_as_move_values_does(tmp_path, monkeypatch):
    games = []

    def noting(game, *others):
        games.append(game)
        return text_row(game, *others)

    monkeypatch.setattr("uno_agents.datasets.source.text_row", noting)
    rows = rows_in(dataset("greedy", tmp_path / "a.jsonl", 12, coach="champion-2", deals=8, seed=4))
    for row, values in zip(rows, move_values(games, deals=8, seed=4), strict=True):
        given = dict(zip(row["legal_actions"], row["values"], strict=True))
        assert given == pytest.approx(values, abs=1e-4)
    assert rows[0]["origin"] == "model-labelled: moves by greedy, values by champion-2"
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    expected = [row["values"][row["legal_actions"].index(row["action"])] for row in rows]
    assert move_reward(columns["completion"], **columns) == expected


def test_random_moves_in_place_of_a_language_models_are_left_out(tmp_path, capsys):
    def ask(prompt):
        moves = listed_in(prompt)
        return "Hm." if len(moves) == 2 else f"Answer: {moves[0]}"

    rows = rows_in(dataset(TextPlayer(ask, concurrency=1), tmp_path / "a.jsonl", 40))
    assert all(row["answer"] == row["legal_moves"][0] for row in rows)
    assert min(len(row["legal_moves"]) for row in rows) == 3
    said = capsys.readouterr().err
    assert "Expect about 40 calls" in said
    assert said.count("are left out") == 1


def test_a_language_model_that_never_names_a_move_is_given_up(tmp_path):
    with pytest.raises(UnoError, match="named no legal move in"):
        dataset(
            TextPlayer(lambda _: "Hm.", concurrency=1),
            tmp_path / "a.jsonl",
            100,
            set={"max_turns": 30},
        )


def test_a_model_that_fails_for_a_whole_game_still_fills_the_file(tmp_path):
    def ask(prompt):
        asked.append(prompt)
        return "Hm." if 2 < len(asked) < 200 else "Answer: draw"

    asked, short = [], {"max_turns": 30}
    file = dataset(TextPlayer(ask, concurrency=1), tmp_path / "a.jsonl", 3, set=short)
    assert len(rows_in(file)) == 3
    assert len(asked) >= 200


def test_a_language_model_is_not_called_a_million_times_by_default(tmp_path):
    with pytest.raises(UnoError, match="Give --decisions"):
        dataset(TextPlayer(pytest.fail), tmp_path / "a.npz")


def test_a_language_model_is_no_coach(tmp_path):
    with pytest.raises(UnoError, match="thousands of moves"):
        dataset("greedy", tmp_path / "a.jsonl", coach=TextPlayer(str))


class TestReward:
    GAME = Game.from_position("barbie", [["pink-1", "pink-2"], ["blue-1"]], "pink-5")
    ROW = text_row(GAME, "draw", {"pink-1": 0.75, "pink-2": 0.5, "draw": 0.0}, 0, "")

    def rewards(self, completions, **changes):
        columns = {name: [value] * len(completions) for name, value in (self.ROW | changes).items()}
        return move_reward(prompts=columns.pop("prompt"), completions=completions, **columns)

    def test_a_move_gets_its_value_and_no_legal_move_gets_less_than_any(self):
        replies = ["Hm.\nAnswer: pink 1", "I play pink 2.", "Answer: draw"]
        assert self.rewards(replies) == [0.75, 0.5, 0.0]
        assert self.rewards(["Answer: blue 1", "pink 1 or pink 2", "", "x" * 10**7]) == [-1] * 4

    def test_in_a_conversation_the_assistants_last_message_counts(self):
        def said(content, role="assistant"):
            return {"role": role, "content": content}

        conversations = [
            [said("Answer: pink 1")],
            [said("Answer: pink 1"), said("Answer: pink 2"), said("Answer: draw", "tool")],
            [said([{"type": "text", "text": "Answer: pink 1"}])],
            [said(None)],
            [],
        ]
        assert self.rewards(conversations) == [0.75, 0.5, 0.75, -1, -1]

    def test_a_dataset_without_values_is_refused(self):
        with pytest.raises(UnoError, match="--coach"):
            self.rewards(["draw"], values=None)
        with pytest.raises(UnoError, match="--coach"):
            move_reward(["draw"], legal_actions=[["draw"]], rules=["{}"])
        with pytest.raises(UnoError, match="a list for each column"):
            self.rewards(["draw"], values=[0.5])
