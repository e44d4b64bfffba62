import pytest
from PIL import Image

from tests.tournament.evaluating import evaluate
from uno_agents.reports.curves import Point
from uno_agents.reports.figures import draw_curves, draw_ratings

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
LONG = "runs/" + "long-" * 30


def width(file):
    with Image.open(file) as picture:
        return picture.width


def test_a_long_label_widens_the_chart_of_ratings(tmp_path):
    for name, label in {"short": "a", "long": LONG}.items():
        results = evaluate(tmp_path / name, f"{label}=greedy", "casual", games=2).results
        draw_ratings(tmp_path / f"{name}.png", results)
    assert width(tmp_path / "long.png") > 2 * width(tmp_path / "short.png")


def test_a_long_label_widens_the_chart_of_curves(tmp_path):
    curve = [Point(steps, 1, 100, 0.5, 0.4, 0.6) for steps in (0, 10)]
    for name, label in {"short": "a", "long": LONG}.items():
        draw_curves(tmp_path / f"{name}.png", {label: curve}, 2)
    assert width(tmp_path / "long.png") > 1.5 * width(tmp_path / "short.png")
