"""A user's own player: `FILE.py:NAME` or `module:NAME`, where `NAME(rules)` makes it."""

from uno_env import Policy, Rules, UnoError

from ..support.user_code import import_name


def load_custom(source: str, name: str, rules: Rules) -> Policy:
    try:
        player = import_name(source, name)(rules)
    except UnoError:
        raise
    except (Exception, SystemExit) as error:
        raise UnoError(
            f"Could not make the player {source}:{name}: {type(error).__name__}: {error}. "
            f"{name}(rules) must return an object with an act method."
        ) from error
    if not isinstance(player, Policy):
        raise UnoError(
            f"{source}:{name} returned a {type(player).__name__}. "
            "It must return an object with act(observations, masks, rng)."
        )
    return player
