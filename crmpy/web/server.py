"""One process that serves HTTP."""

import signal
import socket
import time
from contextlib import suppress
from threading import Thread

import python_multipart  # noqa: F401  Missed at the start, rather than at the first form.
import uvicorn

from crmpy.errors import CrmpyError
from crmpy.filter import Filter
from crmpy.history.housekeeping import tidy
from crmpy.server.handling import Count
from crmpy.server.options import Options
from crmpy.server.processes.children import STOP_SIGNALS
from crmpy.web.app import make_app
from crmpy.web.connection import Connection
from crmpy.web.context import Context

# So often that a page finds little left to fold.
CATCH_UP_SECONDS = 3


class HttpServer:
    def __init__(self, shared: Filter, options: Options, count: Count | None) -> None:
        self._context = Context(shared, options)
        self._config = uvicorn.Config(
            make_app(self._context, count),
            http=Connection,
            loop="uvloop",
            ws="none",
            lifespan="off",
            # Its log would quote addresses, which may hold the token or a search.
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            # It counts the connection that it is deciding on.
            limit_concurrency=options.max_connections + 1,
            timeout_graceful_shutdown=int(options.stop_timeout),
        )

    def run(self, sockets: list[socket.socket]) -> None:
        server = uvicorn.Server(self._config)
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        Thread(target=self._keep_up, daemon=True).start()
        try:
            server.run(sockets)
        finally:
            self._context.shared.close()

    def _keep_up(self) -> None:
        """Do ahead of time what would slow a page."""
        with suppress(CrmpyError, OSError):  # The pages say what is wrong.
            self._context.held()
        while True:
            with suppress(CrmpyError, OSError):
                tidy(self._context.shared.directory)
            time.sleep(CATCH_UP_SECONDS)
