"""One process that serves HTTP."""

import signal
import socket
import time
from contextlib import suppress
from threading import Thread

import python_multipart  # noqa: F401  Missed at the start, rather than at the first form.
import uvicorn
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Router
from starlette.types import Receive, Scope, Send

from crmpy.errors import CrmpyError, InputError, describe
from crmpy.filter import Filter
from crmpy.history.housekeeping import tidy
from crmpy.server.handling import Count
from crmpy.server.options import Options
from crmpy.server.processes.children import STOP_SIGNALS
from crmpy.web.app import make_app
from crmpy.web.connection import Connection
from crmpy.web.context import Context, Visitor
from crmpy.web.guard import Guard
from crmpy.web.rspamd import PATHS, Rspamd

# So often that a page finds little left to fold.
CATCH_UP_SECONDS = 3


class HttpServer:
    def __init__(self, shared: Filter, options: Options, count: Count | None) -> None:
        self._context = Context(shared, options, print)
        self._pages = make_app(shared, options)
        self._guard = Guard(self._context)
        self._rspamd = Router(Rspamd(self._context, count).routes)
        self._config = uvicorn.Config(
            self._serve,
            interface="asgi3",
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

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = Request(scope, receive), scope["path"]
        try:
            if request.client and not self._context.options.allows(request.client.host):
                raise HTTPException(
                    403, "This client is not allowed. --allow lists those that are."
                )
            if path not in (*PATHS, "/ping"):
                return await self._pages(scope, receive, send)
            visitor, password = self._guard.identify(request), request.query_params.get("password")
            has_token = visitor == Visitor(True) or self._context.access.is_token(password or "")
            if path in PATHS and not has_token:
                raise HTTPException(401, "The password is the token in the file http-token.")
            await self._rspamd(scope, self._guard.within_limit(request, Visitor(True)), send)
        except HTTPException as error:
            await JSONResponse({"error": error.detail}, error.status_code)(scope, receive, send)
        except (CrmpyError, OSError) as error:
            code = 400 if isinstance(error, InputError) else 503
            await JSONResponse({"error": describe(error)}, code)(scope, receive, send)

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
