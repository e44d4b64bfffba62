"""The warnings that go with a tournament's figures, such as truncated games or a failed player.

The summary, the report, the LaTeX tables and the CSV files all take them from here. `results` is
the document in `results.json`.
"""

from collections.abc import Collection

from uno_env.text.words import counted

from ..players.spec import Spec
from ..tournament.matchups import Entry
from ..tournament.statistics import BETTER
from . import wording


def caveats(results: Entry, labels: Collection[str] | None = None) -> list[str]:
    """Return the warnings, as sentences, on the figures of the players in `labels`, or of all."""
    own = wording.ranking(results) if labels is None else labels
    fallbacks = wording.fallback_notes(results)
    return [
        *_sequential(results),
        *_failures(results, own),
        *_truncated_games(results, own),
        *_shared_seeds(results, own),
        *(f"{wording.FALLBACK_MARK} {note}" for label, note in fallbacks.items() if label in own),
        *(
            f"Stored games of {label} were kept by --reuse, unchecked."
            for label in results["unchecked"]
            if label in own
        ),
    ]


def caveats_of(results: Entry, key: str, row: Entry) -> list[str]:
    """Return the warnings on one row of the list `results[key]`."""
    if key == "nash":
        return nash_notes(results) + caveats(results)
    if key.startswith("coach"):
        return [coach_note(results), *caveats(results)]
    if key == "partnerships":  # a partnership is measured against every entrant
        return caveats(results)
    sides = (wording.members(results, row[key]) for key in ("player", "opponent"))
    notes = caveats(results, [label for side in sides for label in side])
    if "runs" in row or results["mixed"]:  # any player's failure can change such a row
        return list(dict.fromkeys([*notes, *_failures(results, wording.ranking(results))]))
    return notes


def all_notes(results: Entry) -> list[str]:
    """Return all caveats, and for each code player how many of its stored games were reused."""
    notes, specs = caveats(results), {each["player"]: each["spec"] for each in results["players"]}
    for each in (each for each in results["timing"] if each["reused_games"]):
        label, proof = each["player"], ", which was shown to be the same"
        if label in results["unchecked"]:
            proof = ""
        elif Spec.parse(specs[label]).is_chat:
            proof = ", whose model is known only by its name and address"
        notes.append(f"Reused {counted(each['reused_games'], 'stored game')} of {label}{proof}.")
    return notes


def coach_note(results: Entry) -> str:
    """Return the sentence that says whose judgment the mean losses are."""
    spec = results["coach"]["spec"]
    coach = f"{spec}, without its search" if Spec.parse(spec).is_search else spec
    return (
        f"The losses are model-labelled by {coach}. They assume that a seat "
        "plays on as that coach does, which favors players like it."
    )


def nash_notes(results: Entry) -> list[str]:
    """Return a sentence for each cycle, and a warning if the Nash weights may rest on noise."""
    notes = []
    for cycle in results["cycles"]:
        first, *others = cycle["players"]
        chain = ", which beats ".join([*others, first])
        notes.append(f"A cycle, which ratings hide: {first} beats {chain}.")
    used = {each["player"] for each in results["nash"] if each["weight"]}
    for each in results["verdicts"]:
        if each["verdict"] != BETTER and used & {each["player"], each["opponent"]}:
            return [*notes, f"The weights may rest on noise, since {wording.verdict(each)}."]
    return notes


def _sequential(results: Entry) -> list[str]:
    if not results["sprt"]:
        return []
    if not results["sprt"]["decided"]:
        return ["The sequential test had not decided when the games ran out."]
    return [
        "A sequential test stopped the games on their own result, which tends to overstate a "
        "lead. The intervals of win rates and ratings are widened for that; those by seat are not."
    ]


def _failures(results: Entry, labels: Collection[str]) -> list[str]:
    failed = dict.fromkeys(each["player"] for each in results["faults"])
    return [f"{each} failed, so no figure counts its games." for each in failed if each in labels]


def _truncated_games(results: Entry, labels: Collection[str]) -> list[str]:
    matchups = (e for e in results["matchups"] if e["truncated"] and e["player"] in labels)
    most = max((each["truncated"] for each in matchups if each["opponent"] in labels), default=0)
    if not most:
        return []
    return [
        f"Up to {counted(most, 'game')} of a matchup {'was' if most == 1 else 'were'} truncated "
        "at max_turns. Nobody wins such a game: it lowers both win rates, and ratings leave it out."
    ]


def _shared_seeds(results: Entry, labels: Collection[str]) -> list[str]:
    notes = []
    for group in results["groups"]:
        runs, seeds = group["players"], group["seeds"]
        if seeds < len(runs) and any(run in labels for run in runs):
            notes.append(
                f"The {len(runs)} runs of {group['group']} have {counted(seeds, 'training seed')}. "
                "Runs that share a seed are averaged, and count as one."
                + (" One seed cannot show how seeds differ." if seeds == 1 else "")
            )
    return notes
