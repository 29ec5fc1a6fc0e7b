"""The first process: it opens the sockets, and keeps the workers running until told to stop."""

import gc
import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from select import select
from tempfile import TemporaryDirectory
from threading import Thread

from crmpy.database.location import has_ledger
from crmpy.filter import Filter
from crmpy.gateways.server import quarantine
from crmpy.gateways.server.addresses import Listener
from crmpy.gateways.server.journal import fault, log
from crmpy.gateways.server.metrics import Metrics
from crmpy.gateways.server.options import Options
from crmpy.gateways.server.worker import STOP_SIGNALS, Worker

AWAITED = (*STOP_SIGNALS, signal.SIGCHLD)
RESTART_SECONDS = 0.5


def serve(shared: Filter, options: Options) -> None:
    """Serve until SIGTERM, then finish what is in flight."""
    os.umask(0o077)
    follower = _fleet_follower(shared) if shared.settings.tables.get("fleet") else None
    shared.classify(b"")  # A database that cannot work is an error now, not at the first mail.
    shared.close()  # Each worker opens it again.
    if options.quarantine:
        quarantine.prepare(options.quarantine)
    # Some systems drop a signal that has no handler, even when it is awaited.
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED)

    with ExitStack() as after_workers, ExitStack() as before_workers:
        metrics = None
        if options.metrics:
            metrics = Metrics(after_workers.enter_context(TemporaryDirectory(prefix="crmpy-")))
        worker = Worker(shared, options, metrics)
        listeners: list[Listener] = []
        for protocol, address in options.listeners:
            listeners.append(Listener(protocol, address, options.socket_mode))
            before_workers.callback(listeners[-1].close)
        crew = Crew()
        after_workers.callback(crew.stop)
        for _ in range(options.workers):
            crew.start(lambda lifeline: worker.run(listeners, lifeline))
        if follower:
            crew.start(follower)
        log("listening: " + " ".join(f"{it.protocol}={it.address}" for it in listeners))
        while signal.sigwait(AWAITED) == signal.SIGCHLD:
            crew.replace_the_dead()
        log("stopping")


def _fleet_follower(shared: Filter) -> Callable[[int], None]:
    """The job that applies other hosts' training. A new host first fetches its database."""
    from crmpy import fleet

    if not has_ledger(shared.directory):
        fleet.sync(shared.directory, log)

    def exit_with_parent(lifeline: int) -> None:
        select([lifeline], [], [])
        os._exit(os.EX_OK)  # Following is safe to cut short.

    def follow(lifeline: int) -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        Thread(target=exit_with_parent, args=(lifeline,), daemon=True).start()
        fleet.follow(shared.directory, log)

    return follow


class Crew:
    """Child processes. Each holds a pipe that closes if this process stops or is killed."""

    def __init__(self) -> None:
        self._lifeline, self._held_end = os.pipe()
        self._jobs: dict[int, Callable[[int], None]] = {}

    def start(self, job: Callable[[int], None]) -> None:
        # Otherwise the collector would touch, and so copy, every page that the children share.
        gc.freeze()
        if pid := os.fork():
            self._jobs[pid] = job
            return
        code = os.EX_SOFTWARE
        try:
            os.close(self._held_end)
            job(self._lifeline)
            code = os.EX_OK
        except Exception as error:
            log(f"worker failed: {fault(error)}")
        finally:
            os._exit(code)

    def replace_the_dead(self) -> None:
        for pid in list(self._jobs):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                code = os.waitstatus_to_exitcode(status)
                cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
                log(f"worker {pid} ended ({cause}); starting another")
                time.sleep(RESTART_SECONDS)
                self.start(self._jobs.pop(pid))

    def stop(self) -> None:
        os.close(self._held_end)
        for pid in self._jobs:
            os.waitpid(pid, 0)
