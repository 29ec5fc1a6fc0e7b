"""The first process: it opens the sockets, and keeps the others running until told to stop."""

import os
import signal
import socket
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory

from crmpy.database.files import remove
from crmpy.database.location import has_ledger
from crmpy.filter import Filter
from crmpy.quarantine import site
from crmpy.quarantine import storing as quarantine
from crmpy.server.handling import Count, Reporter
from crmpy.server.judge import CommandRunner, Judge
from crmpy.server.log import log
from crmpy.server.metrics import Metrics
from crmpy.server.options import Options
from crmpy.server.processes import preparation
from crmpy.server.processes.children import STOP_SIGNALS, Crew
from crmpy.server.processes.dispatcher import Dispatcher
from crmpy.server.processes.helpers import HelperPool
from crmpy.server.processes.worker import Worker
from crmpy.server.state import recorded
from crmpy.transport.addresses import Listener

AWAITED = (*STOP_SIGNALS, signal.SIGCHLD)
# For each worker: enough that a slow message or a locked user leaves a helper free.
JUDGING_HELPERS = 3
TRAINING_HELPERS = 2
# After --stop-timeout, the time in which a process must end.
GRACE_SECONDS = 2

SocketJob = Callable[[list[socket.socket]], None]
HttpJobMaker = Callable[[Filter, Options, Count | None], SocketJob]


def serve(
    shared: Filter,
    options: Options,
    typed: Mapping[str, object],
    run_command: CommandRunner,
    http_job: HttpJobMaker | None,
) -> None:
    """Serve until SIGTERM, then finish what is in flight."""
    os.umask(0o077)
    options = preparation.within_file_limit(options)
    follower = _fleet_follower(shared) if shared.settings.tables.get("fleet") else None
    shared.upgrade()
    preparation.warm_up(shared)
    preparation.check_next_hop(options)
    if options.quarantine:
        quarantine.prepare(options.quarantine)
        site.remember(shared.directory, options)
    # Some systems drop a signal that has no handler, even when it is awaited.
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED)

    with ExitStack() as after_workers, ExitStack() as before_workers:
        # For a protocol that has processes of its own: their job, and how many there are.
        apart: dict[str, tuple[SocketJob, int]] = {}
        count = None
        if options.metrics:
            metrics = Metrics(after_workers.enter_context(TemporaryDirectory(prefix="crmpy-")))
            count = metrics.add
            apart["metrics"] = partial(metrics.serve, allows=options.allows), 1
        if http_job:
            apart["http"] = http_job(shared, options, count), options.workers
            shared.close()
        judge = Judge(shared, options, run_command)
        judging, training = HelperPool(JUDGING_HELPERS), HelperPool(TRAINING_HELPERS, trains=True)
        dispatcher = Dispatcher(judge, options, judging, training)
        worker = Worker(options, dispatcher, Reporter(shared.directory, count))

        listeners = _listen(shared.directory, options, before_workers)
        named = [(it.protocol, it.address) for it in listeners if it.protocol != "pipe"]
        record = after_workers.enter_context(
            recorded(shared.directory, named, options.relay, typed)
        )
        queues = [judging.workers_end, training.workers_end]
        crew = Crew([*(it.socket for it in listeners), *queues])
        after_workers.callback(crew.stop)
        if for_mail := [it for it in listeners if it.protocol not in apart]:
            for _ in range(options.workers):
                own = [*(it.socket for it in for_mail), *queues]
                crew.start(partial(worker.run, for_mail, crew.lifeline), own)
            for pool in judging, training:
                for _ in range(pool.size * options.workers):
                    crew.start(partial(pool.serve, judge), helper=True)
        seconds = options.stop_timeout + GRACE_SECONDS
        for protocol, (job, processes) in apart.items():
            own = [it.socket for it in listeners if it.protocol == protocol]
            for _ in range(processes):
                crew.start(crew.until_stopped(partial(job, own), seconds), own)
        if follower:
            crew.start(crew.until_stopped(follower, seconds))

        log("listening: " + " ".join(f"{it.protocol}={it.address}" for it in listeners))
        preparation.tell_systemd()
        while (received := signal.sigwait(AWAITED)) == signal.SIGCHLD:
            crew.replace_the_dead()
        # Ctrl-C ends a trial by hand, which `crmpy status` should not go on missing.
        if received == signal.SIGINT and record.path:
            remove(record.path)
        log("stopping")


def _listen(directory: str, options: Options, closing: ExitStack) -> list[Listener]:
    listeners = []
    for protocol, address in options.listeners:
        listeners.append(Listener(protocol, address, options.socket_mode))
        closing.callback(listeners[-1].close)
    if pipe := preparation.pipe_listener(directory, options):
        listeners.append(pipe)
        closing.callback(pipe.close)
    return listeners


def _fleet_follower(shared: Filter) -> Callable[[], None]:
    """The job that applies other hosts' training. A new host first fetches its database."""
    from crmpy import fleet

    if not has_ledger(shared.directory):
        fleet.sync(shared.directory, log)

    def follow() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Following is safe to cut short.
        fleet.follow(shared.directory, log)

    return follow
