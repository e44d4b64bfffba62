import dataclasses
import itertools
import re

import pytest

from tests.browser import SMALL_SCREENS, browser, open_page, out_of_sight, resize, scrolls_sideways  # noqa: F401
from tests.records.games import EVERYTHING, played, thoughtful
from uno_agents.analysis.review import verdicts
from uno_agents.players.loader import load_player
from uno_agents.ui.replay_page import Coaching, write_replay_page
from uno_env import Rules
from uno_env.text.words import card_words

pytestmark = pytest.mark.slow

MARKUP = "</script><img src=x onerror=alert(1)>{{7*7}}" + "w" * 80

# What every stop of the present view shows: the cards of each seat, and the text beside the table.
WALK = """() => stops.map((_, place) => {
  goTo(place);
  return {
    hands: Object.fromEntries([...document.querySelectorAll(".seat")].map((seat) =>
      [seat.dataset.seat, [...seat.querySelectorAll(".card")].map((card) => card.ariaLabel)])),
    top: document.querySelector("#top .card").ariaLabel,
    options: document.querySelectorAll("#decision .moves tbody tr").length,
  };
})"""

# The parts that hide something: sideways, or below with no arrow to say so.
UNCUED = """() => [...document.querySelectorAll("main *")].filter((each) =>
  each instanceof HTMLElement && getComputedStyle(each).overflowY !== "visible"
  && getComputedStyle(each).textOverflow !== "ellipsis" && (each.scrollWidth > each.clientWidth + 1
    || (each.scrollHeight > each.clientHeight + 3 && !each.classList.contains("more")))
).map((each) => each.id || each.className)"""


@pytest.fixture(scope="module")
def records():
    crowd = Rules.resolve(EVERYTHING, players=10, hand_size=4)
    match = Rules(players=4, hand_size=2, target_score=100, scoring="lowest")
    return [
        thoughtful(Rules(hand_size=4), 2, [MARKUP, "greedy"]),
        thoughtful(crowd, 40),
        thoughtful(match, 4, ["champion"] * 4),
    ]


@pytest.fixture(scope="module")
def review(records):
    return dict(verdicts(records[0], load_player("greedy", records[0].rules), 200))


@pytest.fixture(scope="module")
def file(records, review, tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "games.html"
    write_replay_page(path, records, coaching=Coaching(MARKUP, [review, {}, {}]), total=120)
    return path


@pytest.fixture
def page(open_page, file):  # noqa: F811
    return open_page(file)


def show(page, game, view="", step=0):
    page.goto(f"{page.url.partition('#')[0]}#game={game}&view={view}&step={step}")
    page.wait_for_function(f"() => game.number === {game} && stop === {step}", polling=20)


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


def test_space_plays_whatever_has_the_focus(page):
    page.clock.install()
    page.clock.pause_at(2**32)
    page.click("#next")
    for part, is_playing in [("#next", True), ("#view", False), ("#play", True)]:
        page.focus(part)
        page.keyboard.press("Space")
        assert page.get_attribute("#play", "aria-pressed") == str(is_playing).lower()
        assert page.input_value("#slider") == "1"


def test_play_steps_by_itself(page):
    page.clock.install()
    page.keyboard.press("Space")
    page.clock.run_for(2000)
    assert page.input_value("#slider") == "2"


def test_a_decision_shows_the_policys_probabilities_and_its_choice_first(page, records):
    show(page, 2)
    move = records[1].moves[0]
    assert page.locator("#decision .share").all_inner_texts() == [
        f"{share:.1%}" for share in move.probabilities.values()
    ]
    assert page.inner_text("#legend") == f"0{move.win_chance:.0%}"
    assert "need not add up to 100%" in page.inner_text("#chances")
    assert page.locator("#chart polyline").count() == 10
    step = max(range(len(records[1].moves)), key=lambda n: len(records[1].moves[n].probabilities))
    show(page, 2, step=step)
    assert page.locator(".moves tbody tr").count() > 5
    assert page.get_attribute(".moves tbody tr", "class") == "taken"


def test_the_costliest_decisions_are_listed_and_marked_and_a_click_leads_there(
    page, records, review
):
    marks = {step: each.mark for step, each in review.items() if each.mark}
    costs = sorted(((mark.cost, step) for step, mark in marks.items()), reverse=True)
    assert 1 < len(costs) < len(review)
    assert page.locator("#mistakes b").count() == len(costs)
    for link, (cost, step) in [
        ("#mistakes button >> nth=0", costs[0]),
        ("#chart .mistake >> nth=1", costs[1]),
        ("#marks .mistake >> nth=-1", costs[0]),
    ]:
        page.click(link)
        assert page.input_value("#slider") == str(step)
        assert page.inner_text("#verdict") == marks[step].words
        assert page.inner_text("#reason").endswith(marks[step].reason)
        listed = page.inner_text("[aria-current=true]")
        assert marks[step].summary in listed
        assert float(listed.split()[0][1:]) == pytest.approx(100 * cost, abs=0.06)
    page.keyboard.press("Home")
    for step in sorted(set(marks) - {0}):
        page.keyboard.press("m")
        assert page.input_value("#slider") == str(step)


def test_each_figure_says_whose_it_is_and_the_belief_stands_beside_the_truth(page, records, review):
    step = next(step for step in review if records[0].moves[step].seat == 1)
    belief, game = review[step].belief, list(records[0].positions())[step]
    show(page, 1, step=step)
    assert page.locator(".moves thead th").all_inner_texts()[1:] == [
        "how often the coach picks it",
        "chance that greedy then wins",
    ]
    shown = [int(each[:-1]) for each in page.locator(".belief .likely").all_inner_texts()]
    assert shown == pytest.approx([100 * each for each in belief.chances], abs=0.51)
    assert (
        f"greedy {review[step].chances[records[0].moves[step].action]:.0%} at step {step}"
        in page.inner_text("#legend")
    )
    assert page.locator(".truth td").all_inner_texts() == list(map(str, belief.truth(game)))
    for view, beliefs in [("1", 1), ("0", 0)]:
        page.select_option("#view", view)
        assert (page.locator(".belief").count(), page.locator(".truth").count()) == (beliefs, 0)


def test_a_gain_that_is_no_mistake_says_what_it_rests_on(open_page, records, review, tmp_path):  # noqa: F811
    step = min(review)
    noted = {step: review[step]._replace(mark=None, note="That rests on a good memory.")}
    write_replay_page(tmp_path / "a.html", records[:1], 1, Coaching("C", [noted]))
    page = open_page(tmp_path / "a.html")
    show(page, 1, step=step)
    assert page.inner_text("#reason").endswith("That rests on a good memory.")
    assert page.locator("#mistakes li, .mistake").count() == 0


def test_a_seats_view_is_the_same_whatever_comes_later(open_page, records, review, tmp_path):  # noqa: F811
    late = max(step for step, each in review.items() if each.mark)
    whole, seat = [records[0], records[2]], records[0].moves[late].seat
    cut = [
        dataclasses.replace(each, moves=each.moves[:end], forfeited_to=1)
        for each, end in zip(whole, (late, 6), strict=True)
    ]
    assert list(cut[1].positions())[-1].rounds < list(whole[1].positions())[-1].rounds
    for name, games in [("a.html", whole), ("b.html", cut)]:
        write_replay_page(tmp_path / name, games, 1, Coaching("C", [review, {}]))
    pages = [open_page(tmp_path / name) for name in ("a.html", "b.html")]
    for game in (1, 2):
        for page in pages:
            show(page, game, seat, step=2)
        for part in ("header", "nav", "main"):
            assert pages[0].inner_html(part) == pages[1].inner_html(part)


def test_a_round_of_a_match_ends_with_its_hands_and_scores(page, records):
    positions = list(records[2].positions())
    step = next(n for n, game in enumerate(positions) if game.rounds)
    show(page, 3, step=step)
    assert page.get_attribute("#top .card", "aria-label") == card_words(
        records[2].moves[step - 1].action
    )
    assert page.locator(".seat.active .card").count() == 0
    assert page.locator("#decision td b").all_inner_texts() == list(
        map(str, positions[step].scores)
    )
    assert page.locator("#marks .round").count() == positions[-1].rounds - 1
    page.click("#marks .round")
    assert page.inner_text("#latest p").startswith("Round 2")
    page.keyboard.press("End")
    assert page.locator(f"[data-seat='{positions[-1].winner}'] .tag").inner_text() == "winner"


def test_the_address_holds_game_step_and_view_and_a_view_keeps_the_ending(page):
    assert " won" in page.text_content("#game")
    page.select_option("#view", "1")
    page.select_option("#game", "3")
    page.fill("#slider", "7")
    page.wait_for_function("() => location.hash === '#game=3&step=7&view=1'", polling=20)
    page.reload()
    assert [page.input_value(f"#{each}") for each in ("game", "slider", "view")] == ["3", "7", "1"]
    assert page.title().startswith("A table of 4, game 3")
    assert " won" not in page.text_content("#game")
    drawn = page.get_attribute("#chart polyline", "points").split()
    cursor = float(page.get_attribute("#chart .cursor", "x1"))
    assert drawn
    assert all(float(point.split(",")[0]) <= cursor for point in drawn)
    assert "games 1 to 3 of 120" in page.inner_text("#note")
    page.goto(f"{page.url.partition('#')[0]}#game=110")
    page.wait_for_selector("#note:has-text('Game 110 is not on this page')")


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
    told = re.findall(r"(P\d) drew (?!a card|\d+ cards)", page.inner_text("#log"))
    assert set(told) == {"P3"}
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
    assert page.inner_text("#title") == f"{MARKUP} v greedy (follows rules of thumb)"
    assert MARKUP in page.text_content("#chances h2")
    assert page.locator("img").count() == 0


def test_seats_fit_the_screen_and_never_overlap(page):
    for size, game in itertools.product([*SMALL_SCREENS, (800, 900)], (1, 2, 3)):
        resize(page, size)
        show(page, game, step=9)
        assert not scrolls_sideways(page)
        assert out_of_sight(page, "#top, #dock .card, nav > button:visible") == []
        assert page.evaluate(UNCUED) == []
        if game > 1:  # the first has a name that fills a phone's screen
            assert out_of_sight(page, "#latest p") == []
            assert not any(
                page.eval_on_selector_all(
                    ".who b", "all => all.map(e => e.scrollWidth > e.clientWidth)"
                )
            )
        is_scrolled = page.locator(".others.more, #table.more").count()
        boxes = page.eval_on_selector_all(
            ".others .seat" if is_scrolled else ".seat, .center",
            "all => all.map(each => each.getBoundingClientRect().toJSON())",
        )
        for one, other in itertools.combinations(boxes, 2):
            assert any(
                one[end] <= other[start] or other[end] <= one[start]
                for start, end in [("left", "right"), ("top", "bottom")]
            )


def test_played_with_too_much_for_ten_is_a_summary_with_a_line_for_each_on_request(
    open_page,  # noqa: F811
    tmp_path,
):
    record = played(Rules.preset("barbie", players=10, max_turns=25), 0)
    step = 2 + [move.action for move in record.moves].index("wild-played-with-too-much")
    before, after = list(record.positions())[step - 1 : step + 1]
    hit = [seat for seat in range(10) if before.hand(seat) != after.hand(seat)]
    write_replay_page(tmp_path / "ten.html", [record])
    page = open_page(tmp_path / "ten.html", SMALL_SCREENS[-1])
    show(page, 1, step=step)
    assert f"{len(hit)} players replaced" in page.inner_text("#latest")
    assert out_of_sight(page, "#latest p") == []
    page.click("#latest button")
    lines = page.locator("#list li").all_inner_texts()
    assert sorted(line.split()[0] for line in lines) == [f"P{seat}" for seat in hit]


def test_a_cut_off_game_without_policy_outputs_says_so(open_page, tmp_path):  # noqa: F811
    write_replay_page(tmp_path / "short.html", [played(Rules(max_turns=2))])
    page = open_page(tmp_path / "short.html")
    page.keyboard.press("End")
    assert "no winner" in page.inner_text("#decision")
    assert not page.is_visible("#chart")
