"""Training on all the cores of one machine, with a worker process for each further core.

A worker is a rank like those of `torchrun`. Threads would gain little, since most of a small
network's time passes between its matrix products.
"""

import contextlib
import dataclasses
import os
import pickle
import signal
import tempfile
from collections.abc import Iterator
from multiprocessing.connection import Connection

import cloudpickle
import psutil

from uno_env import UnoError

from ..models.layers import CPU
from ..support.cores import available_memory, torch_threads, total_memory
from ..support.processes import Child, ending_children
from . import loop
from .checkpoints import state_of_rank
from .hardware import explaining_memory, on_device
from .learner import Learner, State
from .plan import Budget, Machine
from .ranks import RankLostError, Ranks, join_locally

# With less than this to do, a process is not worth its start. And the same steps teach less when
# more processes share them, since they make fewer updates.
LEAST_SECONDS, LEAST_STEPS_EACH = 10.0, 2_000_000
# A safety factor on the memory that a process is known to need.
_ROOM_TO_GROW = 1.5
# What a process that has imported torch holds, at the least.
_LEAST_BYTES_EACH = 200_000_000


def can_spawn(learner: Learner) -> bool:
    """Whether workers may join the learner, which must be alone and on the CPU."""
    is_alone_on_cpu = learner.ranks.count == 1 and learner.device == CPU
    # Each worker would load a user's opponent again, and that may hold a paid connection.
    return learner.is_distributed and is_alone_on_cpu and not learner.opponents.checked


def process_count(cores: int, budget: Budget, rollout_bytes: int) -> int:
    """Return how many processes a new run is worth, within its cores and the free memory."""
    if budget.steps is not None:
        cores = min(cores, budget.steps // LEAST_STEPS_EACH)
    elif (budget.seconds or 0) < LEAST_SECONDS:
        return 1
    held = psutil.Process().memory_info().rss
    room = (available_memory() + held) / (_ROOM_TO_GROW * (held + rollout_bytes))
    return max(1, min(cores, int(room)))


@contextlib.contextmanager
def spawn_workers(learner: Learner, machine: Machine, saved: State | None) -> Iterator[None]:
    """Start the machine's other processes, and make the learner their leader.

    The workers begin from the `saved` state, or else from the learner's. They end with the block.
    """
    count = machine.processes
    if (needed := count * (_LEAST_BYTES_EACH + learner.rollout_bytes)) > total_memory():
        raise UnoError(f"they take over {needed / 1e9:.1f} GB, of {total_memory() / 1e9:.1f} GB")
    recipe = cloudpickle.dumps((type(learner), dataclasses.replace(learner.plan, init=None)))
    state = saved or learner.state_dict()
    with ending_children():
        workers = [Child(_work, rank, machine) for rank in range(1, count)]
        try:
            learner.ranks = _connect(workers, recipe, state)
            yield
        except RankLostError:
            raise _cause_of_loss(workers) from None


def _connect(workers: list[Child], recipe: bytes, state: State) -> Ranks:
    """Send each worker the pickled class and plan, and its state. Join them when all are ready."""
    with tempfile.TemporaryDirectory() as folder:
        store_file = os.path.join(folder, "store")
        try:
            for rank, worker in enumerate(workers, 1):
                own = state_of_rank(state, rank)
                worker.pipe.send_bytes(pickle.dumps((recipe, own, store_file)))
            for worker in workers:
                if error := worker.pipe.recv():
                    raise error
        except (EOFError, OSError):
            raise RankLostError from None
        # Joining would wait for ever for a worker that died while another was getting ready.
        if any(worker.exit_status() is not None for worker in workers):
            raise RankLostError
        return join_locally(store_file, 0, len(workers) + 1)


def _cause_of_loss(workers: list[Child]) -> Exception:
    """Return the error that a worker sent before it ended, or else one that says it was killed."""
    for worker in workers:
        with contextlib.suppress(EOFError, OSError):
            if worker.pipe.poll() and isinstance(error := worker.pipe.recv(), UnoError):
                return error
    return RankLostError(
        "One of this run's processes has died, perhaps for want of memory. The last checkpoint "
        "is whole: go on with --resume, with fewer --threads if it happens again."
    )


def _work(pipe: Connection, rank: int, machine: Machine) -> None:
    """Run a worker. It sends on `pipe` a None when it is ready, and an error if it fails."""
    # A scheduler signals every process of a job, and the leader needs this one to save.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        with on_device("cpu"), explaining_memory():
            recipe, state, store_file = pipe.recv()
            learner_class, plan = pickle.loads(recipe)
            learner = learner_class(plan, CPU, Ranks(rank, machine.processes), state)
            learner.bfloat16 = bool(machine.bfloat16)
            pipe.send(None)
            learner.ranks = join_locally(store_file, rank, machine.processes)
            with torch_threads(machine.threads or 1):
                loop.follow(learner)
    except RankLostError:
        pass  # the fault is another process's
    except Exception as error:
        pipe.send(UnoError(str(error) if isinstance(error, UnoError) else repr(error)))
    finally:
        psutil.Process().kill()  # closes the connections at once, so the other ranks notice
