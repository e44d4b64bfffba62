"""`move_values`: the chance of winning after each legal move, for one game or many."""

import collections
import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

from uno_env import Game, Rules, UnoError
from uno_env.support.arrays import MAX_SEED
from uno_env.support.errors import quoted, whole_number

from ..players.loader import PlayerLike, built_in_player, load_player
from ..players.player import Player
from ..players.spec import CHAMPION_2, SHIPPED
from .appraisal import Appraisal, appraise_states, consult
from .info_states import states_of_games
from .search import MAX_DEALS

DEALS = 200
_GAMES_A_CALL = 256


@overload
def move_values(
    game: Game,
    coach: PlayerLike = ...,
    deals: int = ...,
    seed: int = ...,
    *,
    trust_code: bool = ...,
) -> dict[str, float]: ...
@overload
def move_values(
    game: Iterable[Game],
    coach: PlayerLike = ...,
    deals: int = ...,
    seed: int = ...,
    *,
    trust_code: bool = ...,
) -> list[dict[str, float]]: ...
def move_values(
    game: Game | Iterable[Game],
    coach: PlayerLike = CHAMPION_2,
    deals: int = DEALS,
    seed: int = 0,
    *,
    trust_code: bool = False,
) -> dict[str, float] | list[dict[str, float]]:
    """Return the chance of winning after each legal move, from what the seat to move knows.

    The cards that the seat cannot see are dealt many times, to fit all that it has seen. Every move
    is tried on the same deals, and the coach plays on. The game itself is left as it is.

    Args:
        game: A `Game`, or a list of them, which may have different rules. A list is faster than a
            loop, and with a built-in coach it gives the same values.
        coach: The player that plays on: a spec, a path or a policy, as for `evaluate`.
        deals: The number of deals, from 2 to 20,000. The noise falls with its square root.
        seed: Fixes the deals.
        trust_code: Whether to run the code stored with a coach that is a user's own `Model`.

    Returns:
        The chance, from 0 to 1, that the mover or its partner wins the game, by each action's name
        in the order of `game.legal_actions()`. For a list of games, a list of these.

    Raises:
        UnoError: If a game is over or kept no events, a setting is invalid, or the coach fails.
    """
    if isinstance(game, Game):
        return move_values([game], coach, deals, seed, trust_code=trust_code)[0]
    games, places = _checked_games(game), collections.defaultdict[Rules, list[int]](list)
    deals, seed = (
        whole_number("deals", deals, 2, MAX_DEALS),
        whole_number("seed", seed, 0, MAX_SEED),
    )
    for place, each in enumerate(games):
        places[each.rules].append(place)
    values: dict[int, dict[str, float]] = {}
    for rules, own in places.items():
        with _loaded(coach, rules, trust_code) as player:
            appraisals = _appraisals(player, [games[place] for place in own], deals, seed, False)
            values |= zip(own, map(Appraisal.values, appraisals), strict=True)
    return [values[place] for place in range(len(games))]


def appraise(
    coach: Player, games: Sequence[Game], deals: int, seed: int = 0, plain: bool = False
) -> list[Appraisal]:
    """Return each move's value, or `plain` value, on each deal. The games share their rules."""
    return list(_appraisals(coach, games, deals, seed, plain))


def _appraisals(
    coach: Player, games: Sequence[Game], deals: int, seed: int, plain: bool
) -> Iterator[Appraisal]:
    """Yield each game's appraisal, from calls that are few but keep the memory flat."""
    for start in range(0, len(games), _GAMES_A_CALL):
        part = games[start : start + _GAMES_A_CALL]
        yield from consult(coach, _appraise, part, deals, seed, plain, decisions=len(part))


def _appraise(
    coach: Player, games: Sequence[Game], deals: int, seed: int, plain: bool
) -> list[Appraisal]:
    return appraise_states(coach, states_of_games(coach, games), deals, seed, plain)


def _checked_games(given: Any) -> list[Game]:
    """Return the games as a list, or raise unless each has a seat to move and a history."""
    games = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for place, game in enumerate(games):
        if not isinstance(game, Game):
            raise UnoError(
                f"move_values takes a Game or a list of them, not {quoted(game)}. For a GameBatch "
                "with events=True, pass batch.game(row)."
            )
        if game.phase == "over":
            which = f"Game {place}" if len(games) > 1 else "The game"
            raise UnoError(f"{which} is over, so it has no moves. Pass only unfinished games.")
        game.events(game.to_move)  # raises if none were kept
    return games


def _loaded(
    coach: PlayerLike, rules: Rules, trust_code: bool
) -> contextlib.AbstractContextManager[Player]:
    """Return a context with the coach as a player. The shipped networks are loaded only once."""
    if isinstance(coach, str) and coach in SHIPPED:
        return contextlib.nullcontext(built_in_player(coach))
    return contextlib.closing(load_player(coach, rules, trust_code))
