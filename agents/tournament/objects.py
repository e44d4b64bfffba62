"""Players that are entered as objects: how workers get them, and how a folder knows them again."""

import uuid

import cloudpickle

from ..user_code.fingerprint import fingerprint as steady_hash


def pickled(player: object) -> bytes | None:
    """None for one that holds a lock, a connection or the like."""
    try:
        return bytes(cloudpickle.dumps(player))
    except Exception:
        return None


def fingerprint(player: object) -> str:
    """A hash of its code and state. Where that cannot be had, it is never taken for another."""
    try:
        return steady_hash(player)
    except Exception:
        return uuid.uuid4().hex
