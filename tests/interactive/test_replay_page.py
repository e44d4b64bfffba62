import itertools

import pytest

from tests.browser import DESKTOP, PHONE, browser, open_page, scrolls_sideways  # noqa: F401
from tests.records.games import EVERYTHING, played, thoughtful
from uno_agents.interactive.replay_page import write_replay_page
from uno_env import Rules
from uno_env.text.words import card_words

MARKUP = "</script><img src=x onerror=alert(1)>{{7*7}}" + "w" * 80

# What every stop of the present view shows: the cards of each seat, and the text beside the table.
WALK = """() => Array.from({ length: Number(slider.max) + 1 }, (_, stop) => {
  slider.value = stop;
  slider.dispatchEvent(new Event("input"));
  return {
    hands: Object.fromEntries([...document.querySelectorAll(".seat")].map((seat) =>
      [seat.dataset.seat, [...seat.querySelectorAll(".card")].map((card) => card.ariaLabel)])),
    top: document.querySelector("#top .card").ariaLabel,
    options: document.querySelectorAll("#decision li").length,
  };
})"""


@pytest.fixture(scope="module")
def records():
    crowd = Rules.resolve(EVERYTHING, players=10)
    return [thoughtful("classic", 3, [MARKUP, "greedy"]), thoughtful(crowd, 2)]


@pytest.fixture(scope="module")
def file(records, tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "games.html"
    write_replay_page(path, records, coach=MARKUP)
    return path


@pytest.fixture
def page(open_page, file):  # noqa: F811
    return open_page(file)


def show(page, game, view=""):
    page.goto(f"{page.url.partition('#')[0]}#game={game}")
    page.wait_for_function(f"game.number === {game}", polling=20)
    page.select_option("#view", view)


def test_keys_buttons_and_the_slider_step_through_the_game(page, records):
    last = len(records[0].moves)
    for key, stop in [("ArrowLeft", 0), ("ArrowRight", 1), ("End", last), ("ArrowRight", last)]:
        page.keyboard.press(key)
        assert page.inner_text("#counter") == f"{stop} / {last}"
    assert "won the game!" in page.inner_text("#log li")
    page.click("#back")
    assert page.inner_text("#counter") == f"{last - 1} / {last}"
    page.fill("#slider", "5")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#counter") == f"6 / {last}"
    page.keyboard.press("v")
    assert page.input_value("#view") == "0"


def test_play_steps_by_itself(page):
    page.clock.install()
    page.keyboard.press("Space")
    page.clock.run_for(2000)
    assert page.input_value("#slider") == "2"


def test_a_decision_shows_the_policys_probabilities_and_its_choice(page, records):
    move = records[0].moves[0]
    assert page.locator("#decision .share").all_inner_texts() == [
        f"{share:.1%}" for share in move.probabilities.values()
    ]
    assert page.inner_text("#decision .taken .words") == card_words(move.action)
    assert f"{move.win_chance:.1%}" in page.inner_text("#legend")
    assert page.locator("#chart polyline").count() == 2


def test_open_hands_are_the_games_hands_at_every_step(page, records):
    for shown, game in zip(page.evaluate(WALK), records[0].positions(), strict=True):
        assert shown["top"] == card_words(game.top)
        assert shown["hands"] == {str(s): list(map(card_words, game.hand(s))) for s in (0, 1)}


def test_a_seats_view_shows_only_what_the_seat_may_know(page, records):
    show(page, 2, "3")
    everything = list(records[1].positions())
    stops = [
        game for game in everything if game.to_move == 3 or game.phase not in ("drawn", "jump")
    ]
    assert len(stops) < len(everything)
    assert any(game.known_cards(3, seat) for game in stops for seat in range(10) if seat != 3)
    for shown, game in zip(page.evaluate(WALK), stops, strict=True):
        for seat, size in enumerate(game.hand_sizes):
            known = list(map(card_words, game.known_cards(3, seat)))
            assert shown["hands"][str(seat)] == known + ["hidden card"] * (size - len(known))
        assert shown["options"] == (len(game.legal_actions()) if game.to_move == 3 else 0)
    log = page.inner_text("#log")
    assert {
        part[:2]
        for part in log.replace("\n", " ").split(". ")
        if " drew " in part and "card" not in part
    } == {"P3"}
    assert page.locator("#chart polyline").count() == 1
    assert "seed" not in page.inner_text("#rules")


def test_each_color_has_a_shape_of_its_own(page):
    show(page, 2)
    shapes = [
        page.locator(
            f".face.{color} use[href]:not([href='#skip'], [href='#reverse'])"
        ).first.get_attribute("href")
        for color in EVERYTHING.colors
    ]
    assert len(set(shapes)) == 4


def test_labels_stay_text(page):
    assert page.inner_text("#title") == f"{MARKUP} v greedy"
    assert MARKUP in page.text_content("#chances h2")
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("size", [DESKTOP, (800, 900), PHONE])
def test_seats_fit_the_screen_and_never_overlap(open_page, file, size):  # noqa: F811
    page = open_page(file, size)
    for game in (1, 2):
        show(page, game)
        assert not scrolls_sideways(page)
        boxes = [each.bounding_box() for each in page.locator(".seat, .center").all()]
        for one, other in itertools.combinations(boxes, 2):
            assert any(
                one[start] + one[length] <= other[start]
                or other[start] + other[length] <= one[start]
                for start, length in [("x", "width"), ("y", "height")]
            )


def test_a_cut_off_game_without_thoughts_says_so(open_page, tmp_path):  # noqa: F811
    write_replay_page(tmp_path / "short.html", [played(Rules(max_turns=2))])
    page = open_page(tmp_path / "short.html")
    page.keyboard.press("End")
    assert "no winner" in page.inner_text("#decision")
    assert not page.is_visible("#chart")
