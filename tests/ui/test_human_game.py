from uno_agents.ui import human_game


def test_an_event_takes_as_long_with_a_private_decision_as_without(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(human_game.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(human_game.time, "sleep", lambda seconds: now.append(now.pop() + seconds))

    def delay(pace, *decisions):
        start = now[0]
        pace.restart()
        for seconds in decisions:
            now[0] += seconds
            pace.note_thinking(seconds)
        pace.wait()
        return now[0] - start

    for pause, beat in [(1.0, 1.0), (0.0, 0.5)]:
        pace = human_game.Pace(pause)
        assert delay(pace, 30.0) == 30.0  # compiling, which must not slow the rest
        assert delay(pace, 0.25) == delay(pace, 0.25, 0.25) == beat
