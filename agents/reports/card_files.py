"""A benchmark's card as one offline page, and as LaTeX for a paper."""

from pathlib import Path

import matplotlib
from matplotlib.ticker import PercentFormatter

from uno_env.render import theme
from uno_env.support.files import write_atomically

from ..tournament.matchups import Entry
from . import card_text, figures, wording
from .card_text import MEASURES
from .latex import PREAMBLE, escaped, footnotes, section_table
from .page import TEMPLATES, Axis

_TABLE_FILES = ("tasks", "tasks_classic", "tasks_other", "comparisons", "verdicts")
_PROFILE_FILE = "profile.pdf"


def write_card_page(path: Path, card: Entry) -> None:
    measure, named = MEASURES[card["track"]], card_text.subjects(card)
    # The chart shows the subjects, or the tasks if there is only one.
    bars = named if len(named) > 1 else {each["task"]: each for each in card["tasks"]}
    ends = [each[end] for each in bars.values() for end in ("low", "high") if each[end] is not None]
    scale = [0, 100] if card["track"] == "games" else [0]
    profiles, least_step = _profiles(card), 10 ** (1 - measure.digits)
    thresholds = [point["threshold"] for points in profiles.values() for point in points]
    page = TEMPLATES.get_template("card.html").render(
        card=card,
        text=card_text,
        theme=theme,
        measure=measure,
        bars=bars,
        axis=Axis.over([*scale, *ends], least_step),
        profiles=profiles,
        thresholds=Axis.over(thresholds or [0], least_step),
        profile_note=_profile_note(card),
        colors=figures.COLORS,
    )
    write_atomically(path, page)


def write_card_latex(folder: Path, card: Entry) -> None:
    """Write the card's tables and profile into `folder`, with an `all.tex` that shows them all.

    Each table is a bare `tabular`, followed by the card's notes, so that no paper loses them.
    """
    folder.mkdir(exist_ok=True)
    for name in (*(f"{each}.tex" for each in _TABLE_FILES), _PROFILE_FILE):
        (folder / name).unlink(missing_ok=True)  # an earlier card may have had more
    origin = [f"{card_text.title(card)}: {card['command']}"]
    for each in card["players"]:
        known = "; ".join(f"{heading} {text}" for heading, text in card_text.facts(each).items())
        origin.append(f"{each['player']}: {known or each['spec']}")
    comments = "".join(f"% {wording.one_line(line)}\n" for line in origin)
    parts = [f"\\textbf{escaped(card_text.title(card))}"]
    for section in card_text.card_sections(card):
        caption = f"{section.title}. {section.caption}".strip()
        text = f"% {caption}\n{comments}{section_table(section)}{footnotes(card['notes'])}"
        write_atomically(folder / f"{section.name}.tex", text)
        parts.append(f"{escaped(caption)}\\par\\nopagebreak\\medskip\\input{{{section.name}}}")
    if _profiles(card):
        _draw_profiles(folder / _PROFILE_FILE, card)
        parts.append(
            f"{escaped(_profile_note(card))}\\par\\nopagebreak\\includegraphics{{profile}}"
        )
    body = "\\par\\bigskip\n".join([*parts, footnotes(origin)])
    write_atomically(folder / "all.tex", f"{PREAMBLE}{body}\\end{{document}}\n")


def _profiles(card: Entry) -> dict[str, list[Entry]]:
    """Return each group's performance profile, by rising threshold."""
    return {
        group["group"]: sorted(group["profile"], key=lambda point: point["threshold"])
        for group in card["groups"]
        if group["profile"]
    }


def _profile_note(card: Entry) -> str:
    return (
        f"The share of a method's results whose {MEASURES[card['track']].name} is better than "
        "each value, with 95% intervals over training seeds."
    )


def _draw_profiles(path: Path, card: Entry) -> None:
    profiles = _profiles(card)
    with matplotlib.rc_context(figures.STYLE):
        axes, lines = figures.new_axes(path, 3.2), []
        for place, points in enumerate(profiles.values()):
            columns = [[e[key] for e in points] for key in ("threshold", "share", "low", "high")]
            lines.append(figures.draw_band(axes, place, columns, alpha=0.12))
        figures.add_legend(axes, lines, list(profiles), "best")
        axes.set_title(card_text.title(card), size="small", loc="left")
        axes.set(xlabel=MEASURES[card["track"]].name, ylabel="share of results that are better")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        figures.save(axes, path)
