"""`crmpy serve --http`: the pages, and rspamd's protocol."""

import socket
from collections.abc import Callable

from crmpy.errors import missing_extra
from crmpy.filter import Filter
from crmpy.server.handling import Count
from crmpy.server.options import Options


def http_job(
    shared: Filter, options: Options, count: Count | None
) -> Callable[[list[socket.socket]], None]:
    """The job of a process that serves these sockets until SIGTERM. Call this before forking."""
    try:
        from crmpy.web.server import HttpServer
    except ImportError:
        raise missing_extra("web") from None
    return HttpServer(shared, options, count).run
