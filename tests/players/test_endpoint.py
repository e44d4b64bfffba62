"""How a text player takes the errors of its `ask`, on a clock that the tests move."""

import signal
import threading
import types
import urllib.error

import numpy as np
import pytest

import uno_agents
from tests.players.test_text import first_move
from uno_agents import TextPlayer, load, win_rate
from uno_env import GameBatch, UnoError


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    time = monotonic

    def sleep(self, seconds):
        self.now += seconds


def inject_clock(monkeypatch):
    monkeypatch.setattr("uno_agents.players.endpoint.time", clock := Clock())
    return clock


@pytest.fixture
def clock(monkeypatch):
    return inject_clock(monkeypatch)


def http_error(status, headers=None, message="no"):
    error = RuntimeError(message)
    error.response = types.SimpleNamespace(status_code=status, headers=headers)
    return error


def failing(error, clock, until=np.inf):
    """A player whose `ask` raises until then, and the times of its calls."""
    times = []

    def ask(prompt):
        times.append(clock.now)
        if clock.now < until:
            raise error
        return first_move(prompt)

    return TextPlayer(ask, concurrency=1), times


def play(player):
    return win_rate(player, load("casual"), "small", games=4)


@pytest.mark.parametrize(
    "error",
    [
        http_error(429),
        http_error(529),
        urllib.error.HTTPError("", 503, "", {}, None),
        urllib.error.URLError("no route"),
        ConnectionResetError(),
        TimeoutError(),
        type("RateLimitError", (Exception,), {})(),
        RuntimeError("429 Too Many Requests"),
    ],
    ids=repr,
)
def test_it_waits_ever_longer_says_so_and_goes_on(error, clock, capsys):
    player, times = failing(error, clock, until=100)
    assert play(player) == play(TextPlayer(first_move))
    assert np.diff(times[:9]) == pytest.approx([1, 2, 4, 8, 16, 30, 30, 30], abs=0.11)
    assert capsys.readouterr().err.count("Waiting for a text player's endpoint") == 2


@pytest.mark.parametrize("value", ["45", "Thu, 01 Jan 1970 00:00:45 GMT"])
def test_it_waits_as_long_as_retry_after_asks(value, clock):
    player, times = failing(http_error(429, {"Retry-After": value}), clock, until=1)
    play(player)
    assert times[1] == pytest.approx(45, abs=0.11)


@pytest.mark.parametrize("on_fault", ["fail", "random", "forfeit"])
def test_an_endpoint_is_down_after_five_minutes_and_is_never_scored(on_fault, clock, tmp_path):
    player, times = failing(ConnectionError(), clock)
    entrants = {"llm": player, "casual": "casual"}
    results = uno_agents.evaluate(entrants, games=4, on_fault=on_fault, out=tmp_path)
    assert "has had no answer for 300 s" in results.faults[0]["problem"]
    assert not any(each["games"] for each in results.matchups)
    assert times[-1] == pytest.approx(300, abs=0.11)


@pytest.mark.parametrize(
    "error",
    [
        http_error(401),
        http_error(404, message="Try again with another model."),
        http_error(429, message="insufficient_quota"),
        KeyError("timeout"),
        RuntimeError("shapes do not match"),
    ],
    ids=repr,
)
def test_an_error_that_waiting_cannot_cure_is_reported_when_it_repeats(error, clock):
    player, times = failing(error, clock)
    with pytest.raises(UnoError, match=f"raised {type(error).__name__}"):
        play(player)
    assert times == [0, 0]


def test_an_ask_that_returns_no_text_is_reported():
    with pytest.raises(UnoError, match="not text or None"):
        play(TextPlayer(lambda prompt: {"content": "draw"}))


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="It sends a signal to a thread.")
def test_ctrl_c_ends_the_waiting_of_every_thread():
    threads, both_have_asked = [], threading.Barrier(2)

    def ask(prompt):
        threads.append(threading.current_thread())
        if both_have_asked.wait() == 0:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        raise http_error(429, {"Retry-After": "200"})

    observed = GameBatch(games=20, seed=0).observe()
    with pytest.raises(KeyboardInterrupt):
        TextPlayer(ask, concurrency=2).act(*observed, np.random.default_rng(0))
    for thread in threads:
        thread.join(60)
    assert [thread.is_alive() for thread in threads] == [False, False]


@pytest.mark.usefixtures("forked_children")
def test_waiting_does_not_count_against_the_limit_on_a_decision(tmp_path):
    (tmp_path / "busy.py").write_text(
        "import urllib.error, uno_agents\n"
        "errors = [urllib.error.HTTPError('', 429, '', {'Retry-After': '2.5'}, None)]\n"
        "def ask(prompt):\n"
        "    if errors:\n"
        "        raise errors.pop()\n"
        "    return 'Answer: ' + prompt.splitlines()[-2]\n"
        "def player(rules):\n"
        "    return uno_agents.TextPlayer(ask, rules, concurrency=1)\n"
    )
    entrants = {"llm": f"{tmp_path}/busy.py:player", "casual": "casual"}
    results = uno_agents.evaluate(
        entrants, rules="small", games=2, decision_seconds=1, out=tmp_path / "out"
    )
    assert not results.faults
    assert [each["asked_again"] for each in results.matchups] == [0, 0]
