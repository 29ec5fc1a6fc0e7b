"""A helper's life: taking a worker's channel, and doing its jobs one at a time."""

import mmap
import os
import pickle
import signal
import socket
from select import select
from typing import BinaryIO

from crmpy.errors import CrmpyError, UnavailableError
from crmpy.guard.child import stop_timer
from crmpy.server.arena import BLOCK
from crmpy.server.filter_service import FilterService
from crmpy.server.helpers.channel import SIZES, JobFailedError, frame_head
from crmpy.server.helpers.pool import HelperPool
from crmpy.server.log import cause, log
from crmpy.server.spool import Spool, keep_freed_memory

# After such a pause in training, the model is synced, with no client waiting for that.
PAUSE_SECONDS = 0.5


def run_helper(pool: HelperPool, service: FilterService) -> None:
    """It ends when no process holds the workers' end of the pool's queue."""
    keep_freed_memory()
    while descriptors := socket.recv_fds(pool.helpers_end, 1, 2)[1]:
        os.set_inheritable(descriptors[0], False)
        arena = memoryview(mmap.mmap(descriptors[1], 0, access=mmap.ACCESS_READ))
        os.close(descriptors[1])
        with (
            socket.socket(fileno=descriptors[0]) as worker,
            open(worker.fileno(), "rb", BLOCK, closefd=False) as source,
        ):
            try:
                while True:
                    _do_job(source, arena, worker, service, pool.seconds)
                    if pool.trains and not select([worker], [], [], PAUSE_SECONDS)[0]:
                        _flush(service)
            except (ConnectionError, EOFError):
                _flush(service)  # The worker has ended, or its client has gone.
        del arena  # It would keep a dead worker's memory.


def _do_job(
    source: BinaryIO,
    arena: memoryview,
    worker: socket.socket,
    service: FilterService,
    seconds: float,
) -> None:
    value_size, text_size = SIZES.unpack(_read(source, SIZES.size))
    job, spans, arguments = pickle.loads(_read(source, value_size))
    message = _read(source, text_size)
    if spans:
        message = b"".join([message, *(arena[start:end] for start, end in spans)])
    if seconds:
        # SIGALRM's default action ends the process, even inside compiled code.
        signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        result = getattr(service, job)(message, *arguments)
    except CrmpyError as error:
        result = error
    except OSError as error:
        result = UnavailableError(cause(error))
    except Exception as error:
        result = JobFailedError(cause(error))
    stop_timer()
    if isinstance(result, bytes):
        worker.sendall(frame_head(Spool, len(result)))
        worker.sendall(result)
    else:
        worker.sendall(frame_head(result))


def _read(source: BinaryIO, size: int) -> bytes:
    if len(data := source.read(size)) < size:
        raise EOFError
    return data


def _flush(service: FilterService) -> None:
    try:
        service.shared.flush()
    except (CrmpyError, OSError) as error:
        log(f"cannot sync the model, which its ledger still holds: {cause(error)}")
