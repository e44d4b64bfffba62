import pytest

from tests.browser import (  # noqa: F401
    DESKTOP,
    FIREFOX,
    PHONE,
    browser,
    open_page,
    out_of_sight,
    scrolls_sideways,
)
from tests.records.games import EVERYTHING
from tests.ui.serving import check_nothing_hidden_was_sent, table
from uno_agents import read_records
from uno_env import Rules
from uno_env.text.words import QUESTIONS

pytestmark = pytest.mark.slow

# Long enough that no response could hold it by chance. What is added to it gives short games.
SEED = 987_654_321_000
DRAWS_A_CARD_THAT_FITS = 0
MARKUP = "</script><img><b>{{7*7}}"
MATCH = Rules.resolve(EVERYTHING, scoring="partners", hand_size=2, target_score=100)
# Challenges, never calls or catches, and else clicks the first choice, until the selector matches.
PLAY = """(until) => new Promise((done) => {
  const phases = new Set();
  const act = () => {
    if (document.querySelector(until)) return (watcher.disconnect(), done([...phases]));
    const risky = "[data-action=challenge], :is([data-action=uno], [data-action=catch]) + .choice";
    const choice = document.querySelector(risky) ?? document.querySelector(".choice");
    if (choice) phases.add(state.game.frame.phase ?? "next round");
    choice?.click();
  };
  const watcher = new MutationObserver(act);
  watcher.observe(document.getElementById("board"), { childList: true, subtree: true, attributes: true });
  act();
})"""  # noqa: E501
OVER = "#prompt [data-review]"


@pytest.fixture
def sit(open_page):  # noqa: F811
    def open_table(session, size=DESKTOP, reduced_motion="reduce", **settings):
        page = open_page(session.address, size, reduced_motion=reduced_motion, **settings)
        page.wait_for_selector("#prompt")
        return page

    return open_table


@pytest.mark.parametrize(
    ("rules", "specs", "seed", "seat"),
    [
        (Rules(players=10, hand_size=3), ["greedy"], SEED + 18, 4),
        (Rules.preset("barbie", players=3, hand_size=3), ["greedy", "casual"], SEED + 1, 0),
        (MATCH, ["random", "casual", "casual"], SEED + 2088, 1),
    ],
    ids=["ten", "barbie", "match"],
)
def test_a_whole_game_is_played_and_no_response_holds_a_hidden_card(sit, rules, specs, seed, seat):
    with table(rules, specs, seed=seed, seat=seat) as session:
        page = sit(session, PHONE)
        page.wait_for_selector(".choice")
        assert out_of_sight(page, ".who b, #top, #latest p:last-child, .choice") == []
        phases = page.evaluate(PLAY, OVER)
        record = session.finished[1].record
        check_nothing_hidden_was_sent(session.sent, record, seat)
        *_, end = record.positions()
        side = "your team" if seat in end.winners else "the other team"
        winner = side if rules.has_partners else record.players[end.winner]
        assert page.inner_text("#question").lower().startswith(winner)
        assert not scrolls_sideways(page)
        if rules is MATCH:
            assert set(phases) == {*QUESTIONS, "next round"}
            assert page.locator("#scores td b").all_text_contents() == list(
                map(str, end.scores[:2])
            )
            assert "partner" in page.inner_text("[data-seat='3']")
            assert " showed you " in "".join(text for _, text in session.sent)


def test_two_play_then_the_game_is_saved_reviewed_and_followed_by_another(sit, tmp_path):
    kept = tmp_path / "kept.jsonl"
    with table(Rules(hand_size=3), [f"{MARKUP}=greedy"], seed=SEED + 27, file=kept) as session:
        page = sit(session)
        page.click("#hint")
        assert page.inner_text("#reason")
        page.evaluate(PLAY, OVER)
        record = session.finished[1].record
        check_nothing_hidden_was_sent(session.sent, record, 0)
        assert f"of 1 game against {MARKUP}" in page.inner_text("#tally")
        assert page.locator("img").count() == 0
        with page.expect_download() as saving:
            page.click("#prompt a")
        assert saving.value.suggested_filename == "uno-game-1.jsonl"
        (saved := tmp_path / "saved.jsonl").write_text(page.request.get(saving.value.url).text())
        assert read_records(saved) == read_records(kept) == [record]

        page.click(OVER)
        page.click("#prompt a[data-review]")
        assert "by you" in page.inner_text("#summary")
        page.click("#way-back")
        page.click("#new")
        page.select_option("[name=table]", label="Barbie UNO")
        page.select_option("[name=opponents]", label="casual: plays any card that fits")
        page.select_option("[name=players]", "3")
        page.select_option("[name=match]", "yes")
        page.click("#deal")
        page.wait_for_selector("#scores")
        assert page.inner_text("#rules") == "Barbie UNO · 3 players · a match to 500"
        assert page.locator(".who b").all_inner_texts() == ["casual", "casual", "you"]
        assert "Game 1" in page.inner_text("#finished")


def test_the_keyboard_alone_plays_a_game_and_deals_the_next(sit):
    with table("small") as session:
        page = sit(session)
        page.keyboard.press("h")
        page.wait_for_selector("#advice")
        page.keyboard.press("ArrowRight")
        for key in ["Enter", "1"] * 6:
            page.wait_for_selector(".choice:focus")
            if page.locator(OVER).count():
                break
            page.keyboard.press(key)
        assert list(session.finished) == [1]
        page.keyboard.press("n")
        page.keyboard.press("Enter")
        page.wait_for_function("() => state.game.number === 2")


def test_a_double_click_a_reload_and_a_second_tab_play_nothing_twice(sit):
    with table(seed=DRAWS_A_CARD_THAT_FITS) as session:
        first, second = sit(session, has_touch=True), sit(session)
        stale = second.evaluate("state.version")
        first.click("#pile button")
        # The second click comes down on the next question.
        first.locator("[data-action=pass]").dispatch_event("click", {"detail": 2})
        late = {"kind": "move", "version": stale, "detail": "pass"}
        assert second.request.post(f"{session.address}command", data=late).ok
        first.reload()
        first.click("#hint")  # commands are taken in turn, so the earlier ones are done by then
        for page in (first, second):
            page.wait_for_selector("#advice")
            assert page.locator("#log li").count() == 2
            assert "You drew" in page.inner_text("#question")
        (first.click if FIREFOX else first.tap)("[data-action=pass]")
        second.wait_for_selector("#log li:has-text('You kept the card.')")


def test_cards_fly_unless_motion_is_reduced_and_a_lost_server_is_told(sit):
    watch = """() => new MutationObserver((all) => {
      window.flown ||= all.some(({ addedNodes }) => addedNodes[0]?.className === "flying");
    }).observe(document.body, { childList: true })"""
    with table() as session:
        pages = {True: sit(session, reduced_motion="no-preference"), False: sit(session)}
        for page in pages.values():
            page.evaluate(watch)
        pages[True].click("#pile button")
        for flies, page in pages.items():
            page.wait_for_selector("#log li >> nth=1")
            # Playwright cannot make a stock Firefox ask for reduced motion.
            assert page.evaluate("window.flown === true") == (flies or bool(FIREFOX))
        assert not pages[True].is_visible("#gone")
    # A process that ends also breaks the page's open connection. This one lives on.
    pages[True].evaluate("send('hint')")
    assert "server is gone" in pages[True].wait_for_selector("#gone").inner_text()
