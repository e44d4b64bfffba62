"""The sections and verdicts of a tournament. `results` is the document in `results.json`."""

from ..analysis.grades import LOSS_MEANING
from ..players.journal import USAGE
from ..tournament.matchups import Entry
from ..tournament.statistics import BETTER
from . import wording
from .caveats import coach_note, nash_notes
from .sections import Section, Verdict


def sections(results: Entry) -> list[Section]:
    """Return the coach's grades, the Nash averages and the calls, as far as there are any."""
    makers = {"coach_losses": _coach, "nash": _nash, "usage": _usage}
    return [make(results) for key, make in makers.items() if results[key]]


def win_rate_verdicts(results: Entry) -> list[Verdict]:
    """Return the verdicts on the pairs' games against each other."""
    return [
        Verdict(each["verdict"] == BETTER, wording.verdict(each), wording.grounds(results, each))
        for each in results["verdicts"]
    ]


def _coach(results: Entry) -> Section:
    rows = [
        (
            wording.marked(results, each["player"]),
            wording.loss(each["mean_loss"]),
            wording.loss_span(each),
            f"{each['games']:,}",
            f"{each['decisions']:,}",
        )
        for each in results["coach_losses"]
    ]
    return Section(
        "coach",
        "Mean loss a decision",
        LOSS_MEANING.format(coach="the coach") + " Verdicts have Holm's correction.",
        ("player", "mean loss", "95% interval", "games", "decisions"),
        rows,
        notes=[coach_note(results)],
        verdicts=[_coach_verdict(each) for each in results["coach_verdicts"]],
    )


def _coach_verdict(entry: Entry) -> Verdict:
    player, opponent, is_clear = entry["player"], entry["opponent"], entry["verdict"] == BETTER
    claim = f"{player} loses less than {opponent}"
    if not is_clear:
        claim = f"The losses of {player} and {opponent} are not distinguishable"
    gap = f"gap {wording.loss(entry['gap'])}, {wording.loss_span(entry)}"
    return Verdict(is_clear, claim, f"{wording.p_values(entry)}; {gap}")


def _nash(results: Entry) -> Section:
    rows = [
        (
            wording.marked(results, each["player"]),
            wording.percent(each["weight"]),
            f"{100 * each['nash_average']:z.1f}",
        )
        for each in results["nash"]
    ]
    return Section(
        "nash",
        "Nash averages",
        "The weights are the most even mix that no player beats. A Nash average is a player's edge "
        "over that mix, in points, so the best have 0.",
        ("player", "weight", "Nash average"),
        rows,
        notes=nash_notes(results),
    )


def _usage(results: Entry) -> Section:
    rows = [
        (
            each["player"],
            *(f"{each[key]:,}" if each[key] else wording.MISSING for key in USAGE),
        )
        for each in results["usage"]
    ]
    return Section(
        "usage",
        "Calls and tokens",
        "The replies behind the games that count. Tokens are as the endpoint reported them.",
        ("player", *(key.replace("_", " ") for key in USAGE)),
        rows,
    )
