"""The first process: it opens the sockets, and keeps the others running until told to stop."""

import logging
import os
import signal
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory

from crmpy.database.files import remove
from crmpy.database.location import has_ledger
from crmpy.filter import Filter
from crmpy.quarantine import release_settings, storing
from crmpy.server.filter_service import FilterService
from crmpy.server.helpers.dispatcher import Dispatcher
from crmpy.server.helpers.pages import AppMaker, PagesProcess
from crmpy.server.helpers.process import run_helper
from crmpy.server.log import LogHandler, log
from crmpy.server.metrics import Metrics
from crmpy.server.options import ServerOptions
from crmpy.server.processes import preparation
from crmpy.server.processes.children import AWAITED_SIGNALS, ChildProcesses
from crmpy.server.processes.worker import GRACE_SECONDS, Worker
from crmpy.server.state import recorded
from crmpy.transport.addresses import Listener


def serve(
    shared: Filter,
    options: ServerOptions,
    typed: Mapping[str, object],
    make_pages: AppMaker | None,
) -> None:
    """Serve until SIGTERM, then finish what is in flight. `typed` is from the command line."""
    os.umask(0o077)
    logging.getLogger("crmpy").addHandler(LogHandler())
    directory, options = shared.directory, preparation.within_file_limit(options)
    follower = _fleet_follower(shared) if shared.settings.tables.get("fleet") else None
    shared.upgrade()
    preparation.warm_up(shared)
    preparation.check_next_hop(options)
    if options.quarantine:
        storing.prepare(options.quarantine)
        release_settings.remember(directory, options)
    # Some systems drop a signal that has no handler, even when it is awaited.
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED_SIGNALS)

    with ExitStack() as after_children, ExitStack() as before_children:
        metrics = None
        if options.metrics:
            metrics = Metrics(after_children.enter_context(TemporaryDirectory(prefix="crmpy-")))
        pages = PagesProcess(make_pages, shared, options) if make_pages else None
        shared.close()  # Each process that needs it opens it again.
        dispatcher = Dispatcher(options)
        worker = Worker(directory, options, dispatcher, metrics, pages)

        listeners = _listen(directory, options, before_children)
        named = [(it.protocol, it.address) for it in listeners if it.protocol != "pipe"]
        record = after_children.enter_context(recorded(directory, named, options.relay, typed))
        for_workers = [it.socket for it in listeners] + [it.workers_end for it in dispatcher.pools]
        for_workers += [pages.workers_end] if pages else []
        for_pages = [pages.pool.workers_end] if pages else []
        children = ChildProcesses([*for_workers, *for_pages])
        after_children.callback(children.stop)

        for _ in range(options.workers):
            children.start(partial(worker.run, listeners, children.lifeline), for_workers)
        service = FilterService(shared, options)
        for pool in [*dispatcher.pools * options.workers, *([pages.pool] if pages else [])]:
            for _ in range(pool.size):
                children.start(partial(run_helper, pool, service), helper=True)
        if pages:
            children.start(pages.run, for_pages, helper=True)
        if follower:
            children.start(children.until_stopped(follower, options.stop_timeout + GRACE_SECONDS))

        log("listening: " + " ".join(f"{it.protocol}={it.address}" for it in listeners))
        preparation.tell_systemd()
        # Ctrl-C ends a trial by hand, which `crmpy status` should not go on missing.
        if children.keep_running() == signal.SIGINT and record.path:
            remove(record.path)
        log("stopping")


def _listen(directory: str, options: ServerOptions, closing: ExitStack) -> list[Listener]:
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
