"""Players that are entered as objects: how workers get them, and how a folder knows them again."""

import cloudpickle

from ..support.user_code.fingerprint import fingerprint as steady_hash
from ..support.user_code.state_hash import state_hash


def pickled(player: object) -> bytes | None:
    """Pickle the object. Returns None for one that holds a lock, a connection or the like."""
    try:
        return bytes(cloudpickle.dumps(player))
    except Exception:
        return None


def fingerprint(player: object) -> str:
    """Hash the object's code and state: all of it, or else what can be read without pickling."""
    try:
        return steady_hash(player)
    except Exception:
        return state_hash(player)
