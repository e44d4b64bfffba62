"""Seeded runs with the canonical view, shaped rewards, events, partners and small decks."""

import gymnasium

import uno_agents
import uno_env
from tests.release import interfaces
from tests.release.pins import FEW_TABLES, TABLES, Wanderer, released, table, wander
from uno_env import Game, GameBatch

MORE_TABLES = {
    "tiny": table(2, "tiny"),
    "small": table(2, "small"),
    "partners": table(4, scoring="partners", hand_size=3),
    "partners-match": table(6, "barbie", scoring="partners", hand_size=2, target_score=100),
    "no-reshuffle": table(9, hand_size=9, reshuffle=False),
    "own-deck": table(3, hand_size=2, deck={"red-1": 4, "blue-1": 4, "blue-2": 4, "wild": 1}),
}
EVENT_TABLES = [*FEW_TABLES, *MORE_TABLES, "all-wild-cards", "custom-hands", "cut-off-round"]
EVENT_FIELDS = ["kind", "seat", "other", "cards", "color", "number"]


def named(events):
    return [[getattr(event, name) for name in EVENT_FIELDS] for event in events]


def history(sums, rng, table):
    game = Game(TABLES[table], 2)
    while game.phase != "over":
        game.step(wander([game.observe(game.to_move)[1]], rng)[0])
    seats = range(game.rules.players)
    sums.add(
        histories=[named(game.history(seat)) for seat in (*seats, None)],
        public=named(game.public_history()),
        arrays=[game.events(seat) for seat in seats],
        # Users' tabular policies are stored under these strings.
        information_states=[game.information_state(seat) for seat in seats],
        winners=game.winners,
    )


def unpadded(events):
    return [row[row[:, 0] > 0] for row in events]


def batch_events(sums, rng, table):
    games = GameBatch(TABLES[table], 4, 0, events=True)
    for _ in range(100):
        context = games.context()
        sums.add(
            new=unpadded(games.new_events()),
            context=[unpadded(context.new_events), context.seats],
        )
        _, done = games.step(wander(games.observe()[1], rng))
        if done.any():
            sums.add(finished=unpadded(games.events(done, finished=True)))
    sums.add(whole=unpadded(games.events()))


def info_events(sums, rng, table):
    turns = uno_env.env(TABLES[table], events=True, max_cycles=10)
    turns.reset(seed=0)
    for _ in turns.agent_iter():
        seen, _, terminated, truncated, info = turns.last()
        sums.add(aec=[named(info["events"]), terminated, truncated])
        turns.step(None if terminated or truncated else wander([seen["action_mask"]], rng)[0])

    one = gymnasium.make(interfaces.ID, rules=TABLES[table], events=True, max_episode_steps=10)
    (_, info), terminated, truncated = one.reset(seed=0), False, False
    while not (terminated or truncated):
        _, _, terminated, truncated, info = one.step(wander([info["action_mask"]], rng)[0])
        sums.add(single=[named(info["events"]), terminated, truncated])

    many = gymnasium.make_vec(interfaces.ID, 3, rules=TABLES[table], events=True)
    _, infos = many.reset(seed=0)
    for _ in range(10):
        infos = many.step(wander(infos["action_mask"], rng))[-1]
        sums.add(vector=unpadded(infos["events"]))


def canonical_id(sums, rng):
    envs = gymnasium.make_vec("uno_env/UnoCanonical-v0", 4)
    _, infos = envs.reset(seed=0)
    for _ in range(60):
        observations, rewards, *flags, infos = envs.step(wander(infos["action_mask"], rng))
        sums.add(observations=observations, rewards=rewards, flags=flags)


def canonical_player(sums, rng, table):
    games, player = GameBatch(TABLES[table], 8, 0), uno_env.CanonicalPlayer(Wanderer())
    for _ in range(50):
        sums.add(actions=(actions := player.act(*games.observe(), rng)))
        games.step(actions)


def constants(sums, rng):
    fields = uno_env.CANONICAL_FIELDS.items()
    sums.add(
        fields=[[name, each.start, each.shape, each.most, each.unit] for name, each in fields],
        kinds=uno_env.events.KINDS[: released("views-and-events")["kinds"]],
        columns=uno_env.events.COLUMNS,
        ids=[uno_env.events.DEAL, uno_env.events.BLUFF],
    )


def win_rate(sums, rng, table):
    players = [uno_agents.load(name) for name in ("greedy", "casual")]
    result = uno_agents.win_rate(*players, TABLES[table], games=300, seed=1)
    sums.add(counts=[result.games, result.wins, result.truncated])


def cases():
    wrappers = (interfaces.aec, interfaces.single, interfaces.vector, interfaces.sb3)
    for name in MORE_TABLES:
        for run in (interfaces.game, interfaces.batch, interfaces.spaces, *wrappers):
            yield f"{run.__name__}/{name}", run, {"table": name}
    yield "batch/partners/points", interfaces.batch, {"table": "partners", "reward": "points"}
    for name in (*FEW_TABLES, "partners-match", "tiny"):
        yield f"batch/{name}/shaped", interfaces.batch, {"table": name, "reward": "shaped"}
        for run in wrappers:
            settings = {"table": name, "view": "canonical", "reward": "shaped"}
            yield f"{run.__name__}/{name}/canonical/shaped", run, settings
        for run in (info_events, canonical_player, win_rate):
            yield f"{run.__name__}/{name}", run, {"table": name}
    for name in EVENT_TABLES:
        for run in (history, batch_events):
            yield f"{run.__name__}/{name}", run, {"table": name}
    for run in (canonical_id, constants):
        yield run.__name__, run, {}
