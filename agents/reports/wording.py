"""How the terminal and the report put results into words.

`results` is the document in `results.json`, and an `entry` is an item of one of its lists. A
*fallback* is a repeated prompt, a move at random or a forfeit, for a player without a legal answer.
"""

from typing import TypeAlias

from ..players.faults import FALLBACKS, describe_fallbacks
from ..support.terminal import printable
from ..tournament.matchups import Entry
from ..tournament.statistics import BETTER, ERROR_RATE

Pairs: TypeAlias = dict[tuple[str, str], Entry]

MISSING, FALLBACK_MARK = "-", "*"
EDGE_NOTE = (
    "An edge is half the gap between the two sides' win rates against each other, in points: "
    "at two seats, the lead over 50%."
)
TRUNCATED_NOTE = (
    "Truncated games are won by nobody, so the rates add up to less, and colors compare a rate "
    "with a fair share of the finished games."
)
PARTNERS_NOTE = (
    "How often one seat of the row wins with the column as its partner, over the teams of all "
    "entrants as opponents."
)
# Each habit's heading, and the chances that it is a share of.
HABIT_WORDS = {
    "draws_by_choice": ("Draws by choice", "turns with an honest card to play"),
    "keeps_drawn_card": ("Keeps a drawn card", "drawn cards that it could honestly play"),
    "bluffs": ("Bluffs", "Wild Draw Fours that it played"),
    "challenges": ("Challenges", "chances to challenge"),
    "challenges_rightly": ("Is right", "challenges that it made"),
    "forgets_uno": ("Forgets UNO", "calls that it owed"),
    "catches": ("Catches", "chances to catch"),
}


def one_line(text: str) -> str:
    """Return text with its line breaks and other control characters spelled out."""
    return printable(text).replace("\n", "\\n")


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.1%}"


def span(entry: Entry, between: str = " to ") -> str:
    """Return an entry's interval in percentage points, such as "48.1 to 51.9"."""
    return f"{100 * entry['low']:.1f}{between}{100 * entry['high']:.1f}"


def loss(share: float) -> str:
    """Return a loss of winning chance in percentage points."""
    return f"{100 * share:z.2f}"


def loss_span(entry: Entry) -> str:
    """Return the interval of a mean loss, or of the gap between two."""
    if entry["low"] is None:
        return "needs two deals"
    return f"{loss(entry['low'])} to {loss(entry['high'])}"


def elo(rating: float) -> str:
    return f"{round(rating):+d}" if round(rating) else "0"


def points(per_round: float | None) -> str:
    return MISSING if per_round is None else f"{per_round:.1f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.{2 if seconds * scale < 10 else 0}f} {unit}"


def verdict(entry: Entry) -> str:
    if entry["verdict"] == BETTER:
        return f"{entry['player']} is better than {entry['opponent']}"
    return f"{entry['player']} and {entry['opponent']} are not distinguishable"


def edge_points(entry: Entry) -> list[str]:
    """Return a verdict's edge and the ends of its interval, as signed percentage points."""
    return [f"{100 * entry[key]:+.1f}" for key in ("edge", "low", "high")]


def edge(entry: Entry) -> str:
    """Describe the edge in a verdict between groups, and say so if more seeds are needed."""
    value, low, high = edge_points(entry)
    words = f"The edge is {value} points ({low} to {high})."
    if entry["verdict"] == BETTER:
        return words
    counts = (entry["seeds"], entry["opponent_seeds"])
    runs = (entry["runs"], entry["opponent_runs"])
    if any(seeds == 1 < count for seeds, count in zip(counts, runs, strict=True)):
        return f"The edge is {value} points, but one seed gives it no interval: add seeds."
    seeds = " and ".join(str(each) for each in counts if each > 1)
    reach = 100 * (entry["high"] - entry["low"]) / 2
    return f"{words} With {seeds} seeds, an edge under about {reach:.1f} cannot show: add seeds."


def p_value(entry: Entry) -> str:
    p = entry["p_holm"]
    return "sequential test" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def p_values(entry: Entry) -> str:
    """Return a verdict's p-value, and the uncorrected one too if only that is significant."""
    if entry["p_value"] is not None and entry["p_value"] < ERROR_RATE <= entry["p_holm"]:
        return f"{p_value(entry)}, and {entry['p_value']:.3f} before the correction"
    return p_value(entry)


def grounds(results: Entry, entry: Entry) -> str:
    """Return a verdict's p-value, and its edge too where the win rates do not show that."""
    words = p_values(entry)
    if fair_share(results) < 0.5 or has_truncated(results):
        words += "; edge {} points, {} to {}".format(*edge_points(entry))
    return words


def has_truncated(results: Entry) -> bool:
    return any(each["truncated"] for each in results["matchups"])


def sequential_test(results: Entry) -> str:
    """Describe what the sequential test found."""
    sprt, games, cut_off = results["sprt"], results["games"], results["matchups"][0]["truncated"]
    if cut_off == games:
        return (
            f"All {games:,} games were cut off, so the sequential test says nothing. "
            "Raise max_turns, or mend the players that stall."
        )
    edge = f"an edge of {100 * sprt['margin']:g}% of the games"
    ratio = f"log-likelihood ratio {sprt['llr']:+.2f}, bound {sprt['bound']:.2f}"
    if not sprt["decided"]:
        return f"The sequential test for {edge} is undecided ({ratio}). Raise --games to go on."
    found = "found a difference" if sprt["llr"] > 0 else "ruled it out"
    nobodys = f" {cut_off:,} of {games:,} games were cut off, and count for neither."
    return f"The sequential test for {edge} {found} ({ratio}).{nobodys if cut_off else ''}"


def mark(matchup: Entry) -> str:
    """Return the mark for a win rate in whose games either side had a fallback, or else ""."""
    has_any = any(matchup[name] or matchup[f"opponent_{name}"] for name in FALLBACKS)
    return FALLBACK_MARK if has_any else ""


def fallback_notes(results: Entry) -> dict[str, str]:
    """Return a sentence on the fallbacks of each player that had any, by label."""
    notes = {each["player"]: describe_fallbacks(each) for each in results["lapses"]}
    return {label: f"{label} {words}." for label, words in notes.items() if words}


def marked(results: Entry, label: str) -> str:
    """Return the label, with a mark if that player had any fallbacks."""
    return label + FALLBACK_MARK if label in fallback_notes(results) else label


def fair_share(results: Entry) -> float:
    """Return the win rate of a seat or a team among equally strong players."""
    rules = results["rules"]
    return 0.5 if rules["scoring"] == "partners" else 1 / int(rules["players"])


def par(results: Entry, entry: Entry) -> float:
    """Return the win rate at which an entry neither leads nor trails.

    This is the fair share of the games that were not cut off, since nobody wins the others.
    """
    matchups = [entry]
    if "truncated" not in entry:  # the entry is a seat's or a partnership's
        matchups = [each for each in results["matchups"] if each["player"] == entry["player"]]
    games, cut_off = (sum(each[key] for each in matchups) for key in ("games", "truncated"))
    return fair_share(results) * (1 - cut_off / max(games, 1))


def members(results: Entry, name: str) -> list[str]:
    """Return the labels of a group's runs, or `[name]` if `name` is a single player."""
    return next((each["players"] for each in results["groups"] if each["group"] == name), [name])


def overlap_note(results: Entry) -> str:
    """Return a note on a pair whose Elo intervals overlap despite a clear verdict, or ""."""
    ratings = {each["player"]: each for each in results["ratings"]}
    for entry in results["verdicts"]:
        better, worse = entry["player"], entry["opponent"]
        if entry["verdict"] == BETTER and ratings[better]["low"] <= ratings[worse]["high"]:
            return (
                f"The intervals of {better} and {worse} overlap, and yet {better} is better. An "
                f"interval is that of the gap to {results['anchor']}, from all matchups; a verdict "
                "tests the pair's own games, on the same deals."
            )
    return ""


def table_format(results: Entry) -> str:
    """Return the sentence that says what a cell of the cross table means."""
    seats = results["rules"]["players"]
    if results["rules"]["scoring"] == "partners":
        return "How often a team of the row beats a team of the column."
    if seats == 2:
        return "How often the row beats the column."
    fair = f"A fair share is {percent(1 / seats)}."
    if results["mixed"]:
        return f"How often a seat of the row wins in the line-ups it shares with the column. {fair}"
    return f"How often the row wins, in one seat, against {seats - 1} of the column. {fair}"


def ranking(results: Entry) -> list[str]:
    """Return all labels: the best first, and those without a rating last."""
    entries = results["ratings"] + results["players"]
    return list(dict.fromkeys(entry["player"] for entry in entries))


def matchups_by_pair(results: Entry) -> Pairs:
    return {(entry["player"], entry["opponent"]): entry for entry in results["matchups"]}


def partnerships_by_pair(results: Entry) -> Pairs:
    return {(entry["player"], entry["partner"]): entry for entry in results["partnerships"]}


def games_played(results: Entry) -> str:
    return f"{results['games']:,} games a {'line-up' if results['mixed'] else 'matchup'}"


def games_of(entry: Entry) -> str:
    """Return an entry's number of games, and how many of them were truncated, if any."""
    cut_off = f" ({entry['truncated']:,} truncated)" if entry["truncated"] else ""
    return f"{entry['games']:,}{cut_off}"


def points_per_round(results: Entry, label: str) -> float | None:
    """Return the player's mean points in a round, over all its matchups. None if it has none."""
    own = [entry for entry in results["matchups"] if entry["player"] == label and entry["rounds"]]
    rounds = sum(entry["rounds"] for entry in own)
    return sum(e["points_per_round"] * e["rounds"] for e in own) / rounds if rounds else None
