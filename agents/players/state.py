"""ALIAS"""

from ..support.user_code.state_hash import reachable, state_hash

__all__ = ["reachable", "state_hash"]
