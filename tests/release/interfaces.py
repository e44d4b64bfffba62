"""Seeded runs of every interface, whose checksums are in `checksums.json`."""

import json
import zlib

import gymnasium
import numpy as np

import uno_agents
import uno_env
from tests.release.pins import FEW_TABLES, TABLES, Wanderer, released, wander
from uno_env import Game, GameBatch, Rules, ScriptedPlayer

ID = "uno_env/Uno-v0"
REWARDS = ["win", "points"]
SCRIPTED = ["random", "casual", "saver", "greedy"]
AUTORESET_MODES = ["NextStep", "SameStep", "Disabled"]
BEHAVIORS = [
    *("could_play", "drew_by_choice", "drew_playable", "kept_playable", "played_draw_four"),
    *("bluffed", "could_challenge", "challenged", "challenged_rightly", "owed_call"),
    *("forgot_call", "could_catch", "caught"),
]
INFO_KEYS = ["action_mask", "seat", "is_success", "forfeited"]
SB3_INFO_KEYS = ["TimeLimit.truncated", "terminal_observation", "is_success", "forfeited"]
VIEW = [
    *("hand", "top", "color", "phase", "direction", "hand_sizes", "draw_pile_size", "pending_draw")
]
LEARNER_SETTINGS = {
    "random": {"opponents": "random"},
    "casual-skip-forced": {"opponents": "casual", "skip_forced": True},
    "saver-fixed-seat": {"opponents": "saver", "seat": 1},
    "pool": {"opponents": ["casual", "greedy", "greedy", Wanderer()], "reward": "points"},
}


def add_game(sums, game):
    seats = range(game.rules.players)
    seen = [game.observe(seat) for seat in seats]
    sums.add(
        observations=[observation for observation, _ in seen],
        masks=[mask for _, mask in seen],
        turn=[game.to_move, game.phase, " ".join(game.legal_actions())],
        table=[game.top, game.color, game.direction, game.pending_draw],
        piles=[game.draw_pile_size, game.discard_pile_size],
        hands=[game.hand_sizes, [" ".join(game.hand(seat)) for seat in seats]],
        known=[" ".join(game.known_cards(game.to_move, seat)) for seat in seats],
        results=[game.scores, game.rounds, game.winner, game.truncated, game.seed],
    )


def play_out(sums, game, rng):
    while game.phase != "over":
        add_game(sums, game)
        game.step(wander([game.observe(game.to_move)[1]], rng)[0])
    add_game(sums, game)


def game(sums, rng, table, seed=0):
    play_out(sums, Game(TABLES[table], seed), rng)


def game_from_deck(sums, rng):
    hands = ["R5", "blue +2", "+4", "green-skip"]
    for top in ["red-skip", "red-reverse", "red-draw-two", "wild", "+4", "wild-swap-hands"]:
        rules = Rules.preset("classic-swap", players=4, hand_size=1)
        play_out(sums, Game.from_deck(rules, [*hands, top], 1), rng)


def game_from_position(sums, rng):
    hands = [["wild-draw-four", "red-1", "blue-2"], ["green-7"], ["red-7", "red-7"]]
    play_out(sums, Game.from_position("classic", hands[:2], "red-5", seed=0), rng)
    piles = {"draw_pile": ["blue-1", "wild"], "discard_pile": ["green-3"], "rest": "discard"}
    turn = {"to_move": 2, "direction": -1, "scores": [10, 0, 110]}
    start = Game.from_position(
        TABLES["match-winner"], hands, "wild", "red", **piles, **turn, seed=0
    )
    play_out(sums, start, rng)


def decoded(sums, rng, table):
    batch = GameBatch(TABLES[table], 1, 0)
    for _ in range(100):
        observations, masks = batch.observe()
        view = uno_env.decode_observation(observations[0], TABLES[table])
        sums.add(
            names=[getattr(view, name) for name in VIEW],
            known=sorted(view.known.items()),
            fields=[view.fields[name] for name in released("names")["fields"]],
        )
        batch.step(wander(masks, rng))


def add_outcomes(sums, outcomes):
    sums.add(
        outcomes=[outcomes.winner, outcomes.rounds, outcomes.scores, outcomes.points],
        behavior=[outcomes.behavior[name] for name in BEHAVIORS],
    )


def batch(sums, rng, table, compact=False, **settings):
    rules = list(TABLES.values()) if table == "all" else TABLES[table]
    games = GameBatch(rules, len(TABLES) if table == "all" else 16, 7, **settings)
    for _ in range(200):
        observations, masks = games.observe(compact=compact)
        sums.add(observations=observations, masks=masks, to_move=games.to_move)
        rewards, done = games.step(wander(masks, rng))
        sums.add(rewards=rewards, done=done)
        if done.any():
            add_outcomes(sums, games.outcomes(done))
            sums.add(seeds=games.seeds, hands=games.hands, known=games.known)


def batch_by_rows(sums, rng):
    starts = [Game(rules, seed) for seed, rules in enumerate(TABLES.values())]
    games = GameBatch.from_games(starts, auto_reset=False, reward="points")
    for step in range(300):
        rows = np.flatnonzero(~games.over)[step % 2 :]
        rewards, done = games.step(wander(games.observe(rows)[1], rng), rows)
        observations, masks = games.observe(rows, np.ones_like(rows))
        sums.add(observations=observations, masks=masks, rewards=rewards, done=[done, games.over])
        if step % 50 == 49:
            add_outcomes(sums, games.outcomes(games.over))
            games.reset(step, games.over)


def scripted(sums, rng, name):
    # The wanderer leads to positions, such as a missed call, that a scripted player never causes.
    games, player = GameBatch(list(TABLES.values()), 4 * len(TABLES), 0), ScriptedPlayer(name)
    loaded = uno_agents.load(name)
    for _ in range(200):
        observations, masks = games.observe()
        sums.add(
            choices=player.act(observations, masks, rng),
            compact=player.act(*games.observe(compact=True), rng),
            loaded=loaded.act(observations, masks, rng),
        )
        games.step(wander(masks, rng))


def slipping(masks, rng, slips):
    """The wanderer's actions, of which the share `slips` are illegal."""
    masks = np.asarray(masks)
    return np.where(rng.random(len(masks)) < slips, masks.argmin(axis=1), wander(masks, rng))


def aec(sums, rng, table, slips=0, from_game=False, **settings):
    env = uno_env.env(TABLES[table], **settings)
    env.reset(seed=3, options={"game": Game(TABLES[table], 4)} if from_game else None)
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        sums.add(
            agents=[agent, env.agents],
            observations=seen["observation"],
            masks=seen["action_mask"],
            rewards=[reward, [env.rewards[each] for each in env.agents]],
            flags=[terminated, truncated],
            state=env.state(),
        )
        over = terminated or truncated
        env.step(None if over else slipping([seen["action_mask"]], rng, slips)[0])


def documented(info):
    """With Gymnasium's `_key`, which says which tables of a vector have a `key`."""
    return [[info.get(key), info.get(f"_{key}")] for key in INFO_KEYS]


def single(sums, rng, table, slips=0, from_game=False, **settings):
    env = gymnasium.make(ID, rules=TABLES[table], **settings)
    options = {"game": Game(TABLES[table], 4)} if from_game else None
    observation, info = env.reset(seed=5, options=options)
    for _ in range(100):
        sums.add(observations=observation, infos=documented(info))
        sums.add(masks=env.unwrapped.action_masks())
        action = slipping([info["action_mask"]], rng, slips)[0]
        observation, reward, terminated, truncated, info = env.step(action)
        sums.add(rewards=reward, flags=[terminated, truncated])
        if terminated or truncated:
            sums.add(observations=observation, infos=documented(info))
            observation, info = env.reset()


def vector(sums, rng, table, slips=0, later_opponents=None, **settings):
    envs = gymnasium.make_vec(ID, num_envs=6, rules=TABLES[table], **settings)
    observations, infos = envs.reset(seed=11)
    sums.add(observations=observations, infos=documented(infos))
    if later_opponents:
        envs.unwrapped.set_opponents(later_opponents)
    for _ in range(70):
        actions = slipping(infos["action_mask"], rng, slips)
        observations, rewards, terminated, truncated, infos = envs.step(actions)
        sums.add(
            observations=observations,
            masks=envs.unwrapped.action_masks(),
            rewards=rewards,
            flags=[terminated, truncated],
            infos=documented(infos),
            finals=[list(infos.get("final_obs", [])), documented(infos.get("final_info", {}))],
        )
        if settings.get("autoreset_mode") == "Disabled" and (terminated | truncated).any():
            observations, infos = envs.reset(options={"reset_mask": terminated | truncated})
            sums.add(observations=observations, infos=documented(infos))
            infos = {"action_mask": envs.unwrapped.action_masks()}


def sb3(sums, rng, table, slips=0, later_opponents=None, **settings):
    # The default reward was "win" in the release; the changelog has the step.
    env = uno_agents.sb3_vec_env(TABLES[table], 6, seed=13, **{"reward": "win"} | settings)
    sums.add(observations=env.reset())
    if later_opponents:
        env.set_opponents(later_opponents)
    for _ in range(70):
        masks = env.env_method("action_masks")
        observations, rewards, done, infos = env.step(slipping(masks, rng, slips))
        sums.add(observations=observations, masks=masks, rewards=rewards, done=done)
        sums.add(infos=[[info.get(key) for key in SB3_INFO_KEYS] for info in infos])


def record_lines(table, seed, rng):
    """A game in the documented format, so that no change to the product's writer moves the pins."""
    names = released("names")
    preset = table["preset"]
    rules = names["options"] | names["presets"][preset] | table
    played, seats = Game(rules, seed), range(table["players"])

    def deal():
        return {"hands": [played.hand(seat) for seat in seats], "top": played.top}

    head = {"format": 1, "environment_version": 0, "game": 1, "games": 1, "rules": rules}
    yield head | {"seed": seed, "players": [f"p{seat}" for seat in seats], "deal": deal()}
    while played.phase != "over":
        action = played.rules.actions[wander([played.observe(played.to_move)[1]], rng)[0]]
        line = {"seat": played.to_move, "phase": played.phase, "action": action}
        rounds = played.rounds
        played.step(action)
        dealt_again = played.rounds > rounds and played.phase != "over"
        yield line | ({"deal": deal()} if dealt_again else {})
    yield {"winner": played.winner, "scores": played.scores}


def arrays(sums, rng, tables, **settings):
    with open("games.jsonl", "w") as file:
        for seed, table in enumerate(tables):
            check = ""
            for line in record_lines(TABLES[table], seed, rng):
                check = f"{zlib.crc32((check + json.dumps(line, sort_keys=True)).encode()):08x}"
                print(json.dumps(line | {"check": check}), file=file)
    data = uno_agents.record_arrays("games.jsonl", **settings)
    sums.add(
        observations=data.observations,
        masks=data.masks,
        actions=data.actions,
        rewards=data.rewards,
        flags=[data.terminated, data.truncated],
        owners=[data.games, data.seats, data.players],
    )


def described(space):
    if isinstance(space, gymnasium.spaces.Dict):
        return [[key, described(part)] for key, part in sorted(space.items())]
    bounds = {"Box": ["low", "high"], "Discrete": ["n", "start"], "MultiDiscrete": ["nvec"]}
    kind = type(space).__name__
    return [kind, space.dtype.name, space.shape, [getattr(space, name) for name in bounds[kind]]]


def spaces(sums, rng, table):
    rules = TABLES[table]
    turns, one = uno_env.env(rules), gymnasium.make(ID, rules=rules)
    many, stable = gymnasium.make_vec(ID, 3, rules=rules), uno_agents.sb3_vec_env(rules, 3)
    agents = turns.possible_agents
    sums.add(
        aec_observation=[described(turns.observation_space(agent)) for agent in agents],
        aec_action=[described(turns.action_space(agent)) for agent in agents],
        aec_state=described(turns.state_space),
        single=[described(one.observation_space), described(one.action_space)],
        vector=[described(many.observation_space), described(many.action_space)],
        vector_single=[
            described(many.single_observation_space),
            described(many.single_action_space),
        ],
        sb3=[described(stable.observation_space), described(stable.action_space)],
    )


def cases():
    """A name, a function and its keywords. What a case leaves out pins that setting's default."""
    for table in TABLES:
        for run in (game, batch, aec, single, vector):
            yield f"{run.__name__}/{table}", run, {"table": table}
        for run in (batch, aec):
            yield f"{run.__name__}/{table}/points", run, {"table": table, "reward": "points"}
        yield f"sb3/{table}", sb3, {"table": table}
    for table in FEW_TABLES:
        at = {"table": table}
        yield f"game/{table}/largest-seed", game, at | {"seed": 2**64 - 1}
        yield f"decoded/{table}", decoded, at
        yield f"spaces/{table}", spaces, at
        yield f"aec/{table}/forfeit", aec, at | {"slips": 0.03, "on_illegal": "forfeit"}
        for run in (aec, single):
            yield f"{run.__name__}/{table}/from-game", run, at | {"from_game": True}
        for run in (single, sb3):
            yield f"{run.__name__}/{table}/points", run, at | {"reward": "points"}
            yield f"{run.__name__}/{table}/forfeit", run, at | {"slips": 0.05}
        for mode in AUTORESET_MODES:
            for reward in REWARDS:
                settings = at | {"autoreset_mode": mode, "reward": reward, "slips": 0.01}
                yield f"vector/{table}/{mode}/{reward}/forfeit", vector, settings
    for run in (single, vector, sb3):
        for name, settings in LEARNER_SETTINGS.items():
            yield f"{run.__name__}/{name}", run, {"table": "match-winner", **settings}
    for run in (vector, sb3):
        settings = {"table": "classic-2", "later_opponents": ["casual", "saver"]}
        yield f"{run.__name__}/set-opponents", run, settings
    for reward in REWARDS:
        settings = {"table": "all", "reward": reward}
        yield f"batch/all/{reward}", batch, settings
        yield f"batch/all/{reward}/compact", batch, settings | {"compact": True}
        yield f"batch/all/{reward}/skip-forced", batch, settings | {"skip_forced": True}
        yield f"arrays/all/{reward}", arrays, {"tables": TABLES, "reward": reward}
    for name in SCRIPTED:
        yield f"scripted/{name}", scripted, {"name": name}
    yield "arrays/few", arrays, {"tables": FEW_TABLES}
    yield "batch/by-rows", batch_by_rows, {}
    yield "game/from-deck", game_from_deck, {}
    yield "game/from-position", game_from_position, {}
