"""Players that are entered as objects: how workers get them, and how a folder knows them again."""

import hashlib
import io
import sys
import uuid
from types import CodeType, FunctionType
from typing import Any

import cloudpickle


def pickled(player: object) -> bytes | None:
    """None for one that holds a lock, a connection or the like."""
    try:
        return bytes(cloudpickle.dumps(player))
    except Exception:
        return None


def fingerprint(player: object) -> str:
    """A hash of its code and state. Where that cannot be had, it is never taken for another."""
    stream = io.BytesIO()
    try:
        _SteadyPickler(stream).dump(player)
    except Exception:
        return uuid.uuid4().hex
    return hashlib.sha256(stream.getvalue()).hexdigest()


class _SteadyPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out the addresses, random ids and cell numbers that differ between processes."""

    def reducer_override(self, thing: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch and isinstance(thing, torch.Tensor):
            return list, ([thing.detach().cpu().double().numpy()],)
        if isinstance(thing, CodeType):
            return list, ([thing.co_code, thing.co_consts, thing.co_names],)
        reduced = super().reducer_override(thing)
        if isinstance(thing, type) and reduced is not NotImplemented:
            members = [each for each in vars(thing).items() if _is_written(*each)]
            return list, ([thing.__name__, thing.__bases__],), members
        return reduced


def _is_written(name: str, member: Any) -> bool:
    """By the user, and not by Python for its own bookkeeping."""
    return isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
