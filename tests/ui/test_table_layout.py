"""The table's page in set positions. It is handed each state, so that one page serves all cases."""

import itertools
import json

import pytest

from tests.browser import OUT_OF_SIGHT, SMALL_SCREENS, browser, open_page, resize  # noqa: F401
from tests.ui.questions import QUESTIONS, asking
from tests.ui.serving import offline_table, states_of
from uno_env import Game

pytestmark = pytest.mark.slow

LARGE_HAND = 30
IN_VIEW = "#question, #facts, #choices > *, #hint, #dock .card, #top .card, .chip, #advice .lead"
# Shows each named state, and returns what is wrong with the page in those where something is.
CHECK = f"""([states, selector]) => Object.entries(JSON.parse(states)).flatMap(([name, next]) => {{
  receive({{ ...next, update: name }});
  const page = document.documentElement, wrong = ({OUT_OF_SIGHT})([...document.querySelectorAll(selector)]);
  const offered = new Set([...document.querySelectorAll("#dock [data-action]")].map((each) => each.dataset.action));
  if (offered.size !== next.game.options.length) wrong.push("a move has no button");
  if ((next.game.hint !== null) !== document.getElementById("advice").checkVisibility()) wrong.push("no hint");
  if (page.scrollWidth > innerWidth || page.scrollHeight > innerHeight) wrong.push("the page scrolls");
  return wrong.length ? [[name, wrong]] : [];
}})"""  # noqa: E501


@pytest.fixture
def page(open_page, tmp_path):  # noqa: F811
    return open_page(offline_table(tmp_path), reduced_motion="reduce")


def show(page, state):
    page.evaluate("(text) => receive(JSON.parse(text))", json.dumps(state))


def faults(page, states, selector=IN_VIEW):
    return page.evaluate(CHECK, [json.dumps(states), selector])  # text crosses faster than objects


def test_the_question_its_buttons_and_the_hand_are_always_in_view(page):
    states = {}
    for players, kind in itertools.product((2, 4, 10), QUESTIONS):
        teams = {"scoring": "partners"} if players > 2 else {}
        game = asking(kind, players, LARGE_HAND, wilds_block_draw_four=True, **teams)
        plain, hinted = states_of(game, "hint")
        states |= {f"{kind} for {players}": plain, f"{kind} for {players}, with a hint": hinted}
    for size in SMALL_SCREENS:
        resize(page, size)
        assert faults(page, states) == [], size
    one = {"crowded out": states["color for 2"]}
    page.add_style_tag(content="header { min-height: 500px }")
    assert faults(page, one)


def test_a_usual_table_shows_every_seat_and_its_whole_name(page):
    states = {n: states_of(asking("color", n, target_score=500))[0] for n in (2, 4, 6, 10)}
    for size in SMALL_SCREENS:
        resize(page, size)
        assert faults(page, states, ".seat, .who b, #latest p:last-child") == [], size


def test_the_call_and_the_catch_come_first_and_have_the_focus(page):
    page.keyboard.press("Shift")
    for kind, words in [("call", ["Call UNO", "Stay silent"]), ("catch", ["Catch", "Let it go"])]:
        show(page, states_of(asking(kind))[0])
        assert page.locator(".choice").all_inner_texts() == words
        assert page.inner_text(":focus") == words[0]


def test_a_draw_cards_question_has_the_color_the_price_and_the_cards_that_answer(page):
    show(page, states_of(asking("stack"))[0])
    assert page.inner_text("#facts") == (
        "It was played on red. A challenge wins if champion-2 held red, and costs 6 cards if not. "
        "A Wild Draw Four or a blue Draw Two passes it on."
    )


def test_a_hint_has_its_reason_and_the_belief_but_not_the_truth_and_can_be_hidden(page):
    _, hinted = states_of(asking("play", 4), "hint")
    hint = hinted["game"]["hint"]
    hint["caveat"] = "That rests on a good memory."
    show(page, hinted)
    for part in ("reason", "caveat"):
        assert page.inner_text(f"#{part}") == hint[part]
    assert page.get_attribute(".choice.hinted", "data-action") == hint["advised"]
    assert "champion-2 #1 holds" in page.inner_text(".belief caption")
    shown = [int(each[:-1]) for each in page.locator(".belief .likely").all_inner_texts()]
    assert shown == pytest.approx([100 * each for each in hint["belief"]["chances"]], abs=0.51)
    assert page.locator(".truth").count() == 0
    page.click("#hint")
    assert not page.is_visible("#advice")


def test_the_persons_team_is_plain_at_the_table_in_a_target_and_in_the_result(page):
    show(page, states_of(asking("target", 4, scoring="partners", target_score=500))[0])
    targets = page.locator(".seat-choice").all_inner_texts()
    assert ["partner" in each for each in targets] == [False, True, False]
    assert page.inner_text("[data-seat='2'] .team") == "partner"
    assert page.locator("#scores tbody th").all_inner_texts() == ["Your team", "The other team"]
    for winner, result, told in [
        (2, "Your team won!", "for your team"),
        (3, "The other team won.", "for the other team"),
    ]:
        hands = [["red-2"], ["red-3"], ["red-4"], ["red-5"]]
        game = Game.from_position(
            "classic", hands, "red-1", to_move=winner, players=4, scoring="partners"
        )
        _, end = states_of(game, "opponent")
        show(page, end)
        assert page.inner_text("#question") == result
        assert f"won the game {told}!" in page.inner_text("#latest")


def test_the_menu_is_in_words_and_offers_only_tables_that_can_be_dealt(page):
    show(page, states_of(asking("target", 4, scoring="partners"))[0])
    page.click("#new")
    sizes = page.locator("[name=players] option")
    assert sizes.all_inner_texts() == ["4", "6", "8", "10"]
    page.select_option("[name=table]", label="A tiny deck")
    assert (sizes.all_inner_texts(), page.input_value("[name=players]")) == (["2"], "2")
    text = page.inner_text("header") + page.text_content("#menu")
    assert "Classic UNO, 7 swaps and 0 passes hands, partners · 4 players · one round" in text
    assert "saver: saves its wild cards" in text
    assert not any(code in text for code in ("=", "_", "search:champion"))


def test_a_press_survives_the_progress_of_a_review_which_then_waits_to_be_opened(page):
    (state,) = states_of(asking("play"))
    state["tally"] = [{"against": "greedy", "rules": "", "score": "won 1 of 1 game"}]
    state["game"]["number"] = 2

    def reviewed(done, total=9):
        running = [{"number": 1, "done": done, "total": total}] if done < total else []
        finished = [{"number": 1, "result": "won", "isReviewed": not running}]
        return state | {"update": str(done), "reviewing": running, "finished": finished}

    show(page, reviewed(0))
    for done, target in enumerate(["#reviewing button", "#finished button", "#hint"], start=1):
        page.hover(target)
        page.mouse.down()
        show(page, reviewed(done))
        page.mouse.up()
    assert page.evaluate("sent.map(({ kind }) => kind)") == ["cancel", "review", "hint"]
    address = page.url
    show(page, reviewed(9))
    assert page.get_attribute("#reviewing a", "href") == "review/1"
    assert page.url == address


def test_a_key_that_is_pressed_twice_makes_one_move(page):
    questions = [states_of(asking(kind))[0] for kind in ("play", "color", "call")]
    # Stamped by the test, since a busy machine may take long between two presses.
    page.evaluate("Object.defineProperty(Event.prototype, 'timeStamp', { get: () => window.now })")
    page.keyboard.press("Shift")
    for key in ("Enter", "1"):
        for question, now in zip(questions, (1000, 1200, 2000), strict=True):
            show(page, question)
            page.evaluate(f"window.now = {now}")
            page.keyboard.press(key)
        first, last = page.evaluate("sent.splice(0)")
        assert (first["version"], last["detail"]) == (questions[0]["version"], "uno")
