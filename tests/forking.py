"""A stand-in for loky's context, whose processes fork from a server that has torch loaded.

They start in a twentieth of the time. Like loky's, they get this process's folder, variables and
search path, and none of its modules.
"""

import contextlib
import multiprocessing
import os
import pickle
import sys
from multiprocessing import forkserver
from pathlib import Path

import numpy as np
import torch
from loky.backend.reduction import dumps

Pipe = multiprocessing.Pipe


def start_server():
    forkserver.set_forkserver_preload(["preloaded"])
    with contextlib.chdir(Path(__file__).with_name("startup")):  # to import no test's files
        forkserver.ensure_running()


def Process(target, args, env):
    serve, pipe, arguments = args
    job = bytes(dumps((target, serve, arguments)))
    context = multiprocessing.get_context("forkserver")
    return context.Process(target=_run, args=(job, pipe, {**os.environ, **env}))


def _run(job, pipe, variables):
    del sys.modules[__name__]  # or it would count among the user's files that a player depends on
    os.environ.clear()
    os.environ.update(variables)
    np.random.seed()  # noqa: NPY002  (all forks would draw the same numbers)
    torch.seed()
    target, serve, arguments = pickle.loads(job)
    target(serve, pipe, arguments)
