"""The words and tables of a benchmark's card, which the terminal, the page and LaTeX all show.

`card` is the document in `card.json`. A *subject* is a group, or a player that is in none.
"""

import io
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Console

from uno_env.text.words import counted

from ..players.faults import describe_fallbacks
from ..support.terminal import console
from ..tournament.benchmark.track import CHANCE, WIN_RATE
from ..tournament.matchups import Entry
from . import wording
from .sections import Figure, Section
from .tables import UNLIMITED, print_heading, print_section
from .wording import one_line


class Measure(NamedTuple):
    """How a track's scores are named and shown."""

    name: str
    digits: int
    meaning: str
    parts: dict[str, str]  # the headings of a subject's other scores, by key


MEASURES = {
    "games": Measure(
        "score",
        1,
        "The score is the mean over the tasks of the win rate, scaled so that casual is 0 and "
        "champion-2 is 100.",
        {"classic": "classic for two", "other": "other tables"},
    ),
    "exact": Measure(
        "exploitability",
        4,
        "The exploitability is the exact best response's win rate less a half, as a mean over the "
        "tables. It is 0 at an equilibrium.",
        {"sampled": "when sampled"},
    ),
    "positions": Measure(
        "loss",
        2,
        "The loss is how far a move is behind the best one, in percentage points of the chance of "
        "winning, as a mean over the positions. Lower is better. The values are model-labelled.",
        {},
    ),
}
_SHARES = {"best_moves": "best move, %", "no_legal_move": "no legal move, %"}
_INTERVALS = "Intervals are 95%."


def subjects(card: Entry) -> dict[str, Entry]:
    """Return the groups and then the players that are in none, by name."""
    grouped = {label for group in card["groups"] for label in group["players"]}
    alone = {each["player"]: each for each in card["players"] if each["player"] not in grouped}
    return {each["group"]: each for each in card["groups"]} | alone


def percent_played(card: Entry) -> str:
    return f"{100 * card['share']:.6g}%"


def title(card: Entry) -> str:
    share = f", only {percent_played(card)} of it" if card["share"] < 1 else ""
    return f"UNO benchmark {card['protocol']['version']}, track {card['track']}{share}"


def headline(card: Entry) -> tuple[str, str]:
    """Return a lone subject's score and any interval in brackets, or else who is on the card."""
    measure, (name, *others) = MEASURES[card["track"]], subjects(card)
    if others:
        counts = {"method": len(card["groups"]), "player": 1 + len(others) - len(card["groups"])}
        return " and ".join(counted(count, noun) for noun, count in counts.items() if count), ""
    if card["score"] is None:
        return f"{name}: no {measure.name}", ""
    value, _, interval = str(Figure.of(card, measure.digits)).partition(" ")
    return f"{name}: {measure.name} {value}", interval


def card_sections(card: Entry) -> list[Section]:
    """Return the scores, then the tasks, then any comparisons."""
    tables = [_scores(card), *_tasks(card), _comparisons(card), _verdicts(card)]
    return [each for each in tables if each.rows]


def _scores(card: Entry) -> Section:
    measure, note = MEASURES[card["track"]], MEASURES[card["track"]].meaning
    parts = measure.parts | ({"iqm": "interquartile mean"} if card["groups"] else {})
    rows: list[list[str | Figure]] = [
        [
            f"{name}, {counted(each['seeds'], 'seed')}" if "seeds" in each else name,
            Figure.of(each, measure.digits),
            *(Figure.of(each[part], measure.digits) if part in each else "" for part in parts),
        ]
        for name, each in subjects(card).items()
    ]
    headings = ["", measure.name, *parts.values()]
    if card["track"] == "positions" and not card["groups"]:
        for key, heading in _SHARES.items():
            headings.append(heading)
            for row, each in zip(rows, card["players"], strict=True):
                row.append(Figure.of(each, 1, [key], 100))
    if card["groups"]:
        note += " A method's 95% intervals are over its training seeds."
    elif card["track"] != "exact":
        note += f" {_INTERVALS}"
    return Section("scores", "Overall", note, headings, rows)


def _tasks(card: Entry) -> Iterator[Section]:
    """Yield the tasks of one subject in detail, or those of several side by side, part by part."""
    measure, named = MEASURES[card["track"]], subjects(card)
    first = next(iter(named.values()))
    titles = {task.get("part"): measure.parts.get(task.get("part", "")) for task in first["tasks"]}
    for part, words in titles.items():
        own = {name: [e for e in named[name]["tasks"] if e.get("part") == part] for name in named}
        file, heading = f"tasks_{part}" if part else "tasks", f"Tasks: {words}" if part else "Tasks"
        tasks = next(iter(own.values()))
        rows: list[list[str | Figure]]
        if len(named) == 1:
            details = [_details(each, measure) for each in tasks]
            rows, labels = [[*each.values()] for each in details], 1 + ("opponent" in tasks[0])
            yield Section(file, heading, "", [*details[0]], rows, labels)
        else:  # too many for intervals
            rows = [
                [name, *(Figure(Figure.of(e, measure.digits).value) for e in own[name])]
                for name in named
            ]
            note = f"The {measure.name} in each task."
            yield Section(file, heading, note, ["", *(each["task"] for each in tasks)], rows)


def _details(task: Entry, measure: Measure) -> dict[str, str | Figure]:
    """Return the cells of a task's row, by heading."""
    cells: dict[str, str | Figure] = {key: task[key] for key in ("task", "opponent") if key in task}
    cells |= {key: f"{task[key]:,}" for key in ("games", "positions") if key in task}
    if "win_rate" in task:
        cells["win rate, %"] = Figure.of(task, 1, WIN_RATE, 100)
    cells[measure.name] = Figure.of(task, measure.digits)
    if "sampled" in task:
        cells[measure.parts["sampled"]] = Figure.of(task, measure.digits, ["sampled"])
    return cells | {_SHARES[key]: Figure.of(task, 1, [key], 100) for key in _SHARES if key in task}


def _comparisons(card: Entry) -> Section:
    measure = MEASURES[card["track"]]
    rows: list[list[str | Figure]] = [
        [
            each["player"],
            each["opponent"],
            Figure.of(each, measure.digits, ("difference", "low", "high")),
            Figure.of(each, 0, CHANCE, 100),
        ]
        for each in card["comparisons"]
    ]
    where = "" if card["track"] == "positions" else " in a task"
    note = (
        f"The method's {measure.name} less the other's, and the chance that one of its runs does "
        f"better than one of the other's{where}. {_INTERVALS}"
    )
    headings = ["method", "against", "difference", "chance to be better, %"]
    return Section("comparisons", "Comparisons", note, headings, rows, 2)


def _verdicts(card: Entry) -> Section:
    digits = MEASURES[card["track"]].digits
    rows: list[list[str | Figure]] = [
        [e["player"], e["other"], e["verdict"], Figure.of(e, digits, ("difference", "low", "high"))]
        for e in card["verdicts"]
    ]
    note = (
        f"How much less a player loses on the same positions, with Holm's correction. {_INTERVALS}"
    )
    return Section("verdicts", "Verdicts", note, ["ahead", "behind", "verdict", "by"], rows, 3)


def card_notes(card: Entry) -> list[str]:
    """Return the warnings that go wherever the card's figures do."""
    notes = []
    if card["share"] < 1:
        what = "positions" if card["track"] == "positions" else "deals"
        notes.append(
            f"This is not the whole benchmark: only the first {percent_played(card)} of its "
            f"{what} were played, so the intervals are wider."
        )
    for each in card["players"]:
        name = each["player"]
        if each["faults"]:
            tasks = ", ".join(dict.fromkeys(fault["task"] for fault in each["faults"]))
            notes.append(f"{name} failed in {tasks}, so it has no overall score.")
        if "lapses" in each and (fallbacks := describe_fallbacks(each["lapses"])):
            notes.append(f"{name} {fallbacks}. That counts in its result.")
        if missed := each.get("no_legal_move"):
            notes.append(
                f"{name} gave no legal move in {wording.percent(missed)} of the positions, each of "
                "which counts as the worst move."
            )
        if each.get("unchecked"):
            notes.append(f"Stored results of {name} were kept by --reuse, unchecked.")
    for name, each in subjects(card).items():
        if cut := sum(task.get("truncated", 0) for task in each["tasks"]):
            games = sum(task["games"] for task in each["tasks"])
            notes.append(f"{name} had {cut:,} of {games:,} games cut off. A cut-off game is lost.")
        if each.get("seeds", 0) < len(each.get("players", ())):
            notes.append(
                f"Runs of {name} that share a training seed are averaged, and count as one."
            )
    return notes


def failures(card: Entry) -> list[str]:
    """Return a message for each different way in which a player failed."""
    alike = defaultdict(list)
    for each in card["players"]:
        for fault in each["faults"]:
            alike[each["player"], fault["problem"]].append(fault)
    return [
        f"In {', '.join(each['task'] for each in faults)}: {name} {problem}"
        + (f"\nPosition: {faults[0]['position']}" if faults[0]["position"] else "")
        for (name, problem), faults in alike.items()
    ]


def facts(player: Entry) -> dict[str, str]:
    """Return what is known of a player, by heading."""
    found = {}
    if player["sha256"]:  # a built-in script has neither
        found = {"SHA-256": player["sha256"], "training": _training(player["training"])}
    if (usage := player.get("usage")) and usage["calls"]:
        found["cost"] = (
            f"{counted(usage['calls'], 'call')}, with {usage['prompt_tokens']:,} prompt tokens and "
            f"{usage['completion_tokens']:,} completion tokens"
        )
    return found


def _training(training: Entry | None) -> str:
    if training is None:
        return "not known"
    words = f"{training['steps']:,} steps"
    if training["seconds"] is not None:
        words += f" in {training['seconds']:,.0f} s"
    if training["device"] == "cuda":
        words += " on a GPU"
    elif training["cores"]:
        words += f" on {counted(training['cores'], 'core')}"
    if training["init"]:
        words += f", starting from {training['init']}, whose training is not counted"
    return words


def card_summary(card: Entry) -> str:
    """Return the text that `print_card` prints."""
    screen = console()
    screen.file = text = io.StringIO()
    print_card(card, screen)
    return text.getvalue().strip("\n")


def print_card(card: Entry, screen: Console) -> None:
    """Print the card's tables and notes, what is known of a lone player, and the command."""
    if not screen.is_terminal:  # a log has no width to keep to
        screen.width = UNLIMITED
    print_heading(screen, title(card) + "\n" + one_line(" ".join(headline(card)).strip()))
    for section in card_sections(card):
        print_section(section, screen)
    notes = list(card["notes"])
    if reused := sum(each.get("reused", 0) for each in card["players"]):
        notes.append(f"Reused {counted(reused, 'stored game')}.")
    if notes:
        print_heading(screen, "Notes")
        screen.print("\n".join(map(one_line, notes)))
    known = facts(card["players"][0]) if len(card["players"]) == 1 else {}
    screen.print()
    for heading, text in (known | {"command": card["command"]}).items():
        screen.print(one_line(f"{heading[0].upper()}{heading[1:]}: {text}"), soft_wrap=True)
