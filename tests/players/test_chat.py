"""`chat:MODEL` and the official client, against a stand-in on the loopback address."""

import os
import pickle
import traceback
from pathlib import Path

import numpy as np
import pytest

from tests.players.stand_in import KEY, completion, refusal, serving
from tests.players.test_endpoint import inject_clock
from tests.tournament.evaluating import entrant
from uno_agents import load, win_rate
from uno_agents.players.faults import FatalFault
from uno_agents.players.spec import Spec, code_in, ends_in_setting, spec_of, split_label
from uno_env import Game, UnoError


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with serving(monkeypatch) as server:
        yield server


def decide(spec="chat:m"):
    """The replies that the player reads for one decision."""
    game = Game.from_position("classic", [["red-1", "red-2"], ["blue-1"]], "red-5")
    context = game.context()
    load(spec).act(*(each[None] for each in game.observe(0)), np.random.default_rng(0), context)
    return context.notes[0].replies


@pytest.mark.parametrize(
    "model", ["llama3.1:8b", "meta/Llama-3:free", "ft:gpt:org::a1", "@cf/x@2", "greedy", "a.py:b"]
)
def test_only_the_models_name_and_the_prompt_are_sent_by_default(model, server):
    assert decide(f"chat:{model}") == ("I think...\nAnswer: red 1",)
    messages = [{"role": "user", "content": server.paid[0]}]
    assert server.requests == [
        {"model": model, "messages": messages, "authorization": f"Bearer {KEY}"}
    ]


def test_settings_are_read_as_people_type_them(server):
    Path("a, b.txt").write_text("Sei kühn.\n", "utf-16")
    decide("Chat:m:7b, Temperature = 0,5,max-tokens=1,000,system=a, b.txt")
    (request,) = server.requests
    assert (request["model"], request["temperature"], request["max_tokens"]) == ("m:7b", 0.5, 1000)
    assert request["messages"][0] == {"role": "system", "content": "Sei kühn."}
    assert load("chat:m,concurrency=3").concurrency == 3


def test_a_model_that_refuses_max_tokens_gets_the_newer_name(server):
    old = refusal(400, "Unsupported: 'max_tokens'. Use 'max_completion_tokens' instead.")
    server.answer = lambda prompt: (
        old if "max_tokens" in server.requests[-1] else completion(prompt)
    )
    decide("chat:m,max_tokens=9")
    assert [each.get("max_completion_tokens") for each in server.requests] == [None, 9]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("chat:", "Write chat:MODEL"),
        ("chat:m,0.7", "Write chat:MODEL"),
        ("chat:m,temperatur=1", "Did you mean 'temperature'"),
        ("chat:m,base_url=elsewhere", "Unknown setting"),
        ("chat:m,temperature=hot", "temperature must be a number"),
        ("chat:m,max_tokens=0", "max_tokens must be a whole number"),
        ("chat:m,concurrency=1,concurrency=2", "twice"),
        ("chat:m,system=Be bold.", "names the file"),
        ("chat:m,system=empty.txt", "is empty"),
        ("search:chat:m", "leave out search:"),
        ("sample:chat:m", "leave out sample:"),
    ],
)
def test_a_bad_spec_is_explained(spec, message):
    Path("empty.txt").write_text("\n")
    with pytest.raises(UnoError, match=message):
        load(spec)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_BASE_URL", ""),
        ("OPENAI_BASE_URL", "127.0.0.1:8000"),
        ("OPENAI_BASE_URL", f"http://me:{KEY}@127.0.0.1:port"),
        ("OPENAI_API_KEY", f"{KEY}\N{HORIZONTAL ELLIPSIS}"),
        ("UNO_CHAT_TIMEOUT", "soon"),
    ],
)
def test_a_bad_variable_is_named_and_no_secret_is_shown(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises(UnoError, match=name) as raised:
        load("chat:m")
    assert KEY not in str(raised.value)


def test_a_server_of_ones_own_needs_no_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert len(decide()) == 1
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(UnoError, match="OPENAI_BASE_URL, or OpenAI's key in OPENAI_API_KEY"):
        load("chat:m")


def test_a_spec_is_told_from_a_label_a_weight_a_path_and_a_module():
    spec = "chat:org/m:7b,temperature=0.7"
    assert (split_label(spec), split_label(f"chat={spec}")) == ((spec, spec), ("chat", spec))
    assert [ends_in_setting(each) for each in (spec, f"{spec}=3", "chat:m=3")] == [1, 0, 0]
    assert not Spec.parse(spec_of(Path("chat:m"))).is_chat
    Path("chat.py").write_text("def player(rules):\n    return ask('mistral')")
    assert (Spec.parse("chat:player").module, Spec.parse("chat:mistral").is_chat) == ("chat", True)


def test_the_identity_has_the_settings_and_the_address_but_not_the_key(server, monkeypatch):
    def identity(settings=""):
        return entrant(f"chat:m{settings}").identity

    Path("a").write_text("Be bold.")
    settings = ["", "M", ",temperature=0", ",max_tokens=9", ",concurrency=2", ",system=a"]
    seen = [*map(identity, settings)]
    Path("a").rename("b")
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("//", "//me:secret@") + "/")
    assert [identity(e) for e in (",concurrency=8", ",temperature=.0", ",system=b")] == [
        seen[each] for each in (0, 2, 5)
    ]
    Path("b").write_text("Be shy.")
    seen.append(identity(",system=b"))
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/other")
    assert len({*seen, identity()}) == len(seen) + 1
    assert server.requests == []


@pytest.mark.parametrize(
    ("changes", "reply"),
    [
        ({"finish_reason": "length"}, "[no reply: cut off]"),
        ({"finish_reason": "content_filter"}, ""),
        ({"message": {"content": None, "reasoning_content": "Answer: draw"}}, ""),
    ],
    ids=str,
)
def test_unfinished_text_and_thoughts_are_no_reply(changes, reply, server):
    server.answer = lambda prompt: completion(prompt, **changes)
    assert decide() == (reply, reply)
    assert ("cut off" in server.paid[1]) == bool(reply)


@pytest.mark.parametrize("status", [200, 400])
def test_a_prompt_that_a_filter_refuses_gets_an_empty_reply(status, server):
    server.answer = lambda _: (status, {"error": {"code": "content_filter", "message": "No."}})
    assert decide() == ("", "")


def test_a_reply_in_parts_and_without_usage_is_read(server):
    parts = [{"type": "thinking", "thinking": "red 2"}, {"type": "text", "text": "Answer: draw"}]
    server.answer = lambda _: (200, {"choices": [{"message": {"content": parts}}]})
    assert decide() == ("Answer: draw",)


@pytest.mark.parametrize(
    ("response", "seconds"),
    [
        (refusal(429), 1),
        ((*refusal(429), ("Retry-After", "20")), 20),
        (refusal(500), 1),
        ((200, '{"choices": [{"mess'), 1),
        ((200, {"error": {"message": "The provider is down."}}), 1),
        ((200, {"choices": [{"finish_reason": "abort"}]}), 1),
    ],
    ids=str,
)
def test_a_passing_failure_is_waited_out(response, seconds, server, monkeypatch):
    clock = inject_clock(monkeypatch)
    server.answer = lambda prompt: completion(prompt) if clock.now else response
    assert len(decide()) == 1
    assert (len(server.requests), clock.now) == (2, pytest.approx(seconds, abs=0.11))


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (refusal(401, f"Wrong key: {KEY[:-1]}*"), "Set OPENAI_API_KEY"),
        (refusal(404, f"No such model for {KEY}"), r"No such model for \[key\]"),
        (refusal(429, f"insufficient_quota of {KEY}"), "insufficient_quota"),
        (refusal(503, f"Down for {KEY}"), r"no answer for 300 s \(status 503 at http"),
        ((200, {"error": {"message": f"Down for {KEY}"}}), r"300 s .*: Down for \[key\]"),
        ((200, {"error": {"code": 402, "message": "No credit"}}), "got an error .*: No credit"),
        ((200, f"<p>Busy day, {KEY}", ("Content-Type", "text/html")), "not a chat completion"),
    ],
    ids=str,
)
def test_a_lasting_failure_is_explained_without_the_key(response, message, server, monkeypatch):
    inject_clock(monkeypatch)
    server.answer = lambda _: response
    with pytest.raises(FatalFault, match=message) as raised:
        decide()
    assert KEY[:-1] not in "".join(traceback.format_exception(raised.value))


def test_the_time_of_a_stalled_call_is_part_of_the_wait_that_is_reported(server, monkeypatch):
    clock = inject_clock(monkeypatch)
    server.answer = lambda _: clock.sleep(600) or refusal(504)
    with pytest.raises(FatalFault, match="no answer for 1201 s"):
        decide()


def test_a_pickle_has_no_key_and_is_never_pointed_at_another_server(server, monkeypatch):
    pickled = pickle.dumps(load("chat:m", "tiny"))
    assert KEY.encode() not in pickled
    assert win_rate(pickle.loads(pickled), load("casual"), "tiny", games=4).games == 4
    assert {each["authorization"] for each in server.requests} == {f"Bearer {KEY}"}
    monkeypatch.setenv("OPENAI_BASE_URL", f"{os.environ['OPENAI_BASE_URL']}/other")
    with pytest.raises(UnoError, match="Set OPENAI_BASE_URL"):
        pickle.loads(pickled)


def test_a_stored_file_that_names_it_needs_trust():
    assert code_in(["greedy", "chat:m"]) == [Spec.parse("chat:m")]
