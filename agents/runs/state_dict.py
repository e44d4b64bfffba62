from .learner import State as State, load_optimizer_state, optimizer_state  # noqa
