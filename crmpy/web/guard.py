"""What every request must pass: its client, its Host, its origin, the token and a size limit."""

import asyncio
import socket
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crmpy.web.context import Context
from crmpy.web.rendering import size_text
from crmpy.web.rspamd import PATHS as RSPAMD_PATHS

OPEN_PATHS = ("/ping", "/sign-in")
# A form's framing, around a message of the largest size.
FORM_BYTES = 16 << 10
# All that is read from someone who has not shown the token.
STRANGERS_BYTES = 4 << 10


class Guard:
    """It raises HTTPException, for the application's handlers to show."""

    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app = app
        self._access = context.access
        self._options = options = context.options
        names = [socket.gethostname(), *options.http_host, *(it.host for it in options.http)]
        self._names = {"localhost", *map(_host_name, names)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        # A Unix socket's clients have no address: its permissions have decided.
        if request.client and not self._options.allows(request.client.host):
            raise HTTPException(403, "This client is not allowed. --allow lists those that are.")
        if not self._is_our_host(request):
            raise HTTPException(403, "That is not a name of this server. --http-host adds one.")
        if _is_cross_site(request):
            raise HTTPException(403, "This request came from another site.")
        limit = self._options.max_size + (0 if scope["path"] in RSPAMD_PATHS else FORM_BYTES)
        if not self._identify(request):
            if scope["path"] not in OPEN_PATHS and not self._is_sign_in_link(request):
                raise HTTPException(401, "The password is the token in the file http-token.")
            limit = STRANGERS_BYTES
        await self._app(scope, self._limited(request, receive, limit), send)

    def _is_our_host(self, request: Request) -> bool:
        """Another name could be a stranger's, pointed here so that their page may read ours."""
        if (given := request.headers.get("host")) is None:
            return True  # No browser leaves it out, but rspamc does.
        name = _host_name(given)
        with suppress(ValueError):
            if ip_address(name).is_loopback or name == (request.scope["server"] or [""])[0]:
                return True
        return name in self._names

    def _identify(self, request: Request) -> bool:
        """Sets `state.session`, which is empty for a program that sends the token itself."""
        headers, request.state.session = request.headers, ""
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        given = headers.get("password") or (bearer if scheme.lower() == "bearer" else "")
        if request.scope["path"] in RSPAMD_PATHS:
            return self._access.is_token(given or request.query_params.get("password", ""))
        cookie = request.cookies.get(self._access.cookie_name, "")
        if self._access.is_token(given):
            request.state.admitted = True
        elif self._access.is_session(cookie):
            request.state.admitted, request.state.session = True, cookie
        return hasattr(request.state, "admitted")

    def _is_sign_in_link(self, request: Request) -> bool:
        token = request.query_params.get("token", "")
        return request.scope["path"] == "/" and self._access.is_token(token)

    def _limited(self, request: Request, receive: Receive, limit: int) -> Receive:
        too_large = f"That is over the limit of {size_text(min(limit, self._options.max_size))}."
        if int(request.headers.get("content-length", 0)) > limit:
            raise HTTPException(413, too_large)
        seen = 0

        async def receive_within_limits() -> Message:
            nonlocal seen
            try:
                async with asyncio.timeout(self._options.idle_timeout):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The rest of the request did not come.") from None
            if (seen := seen + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)
            return message

        return receive_within_limits


def _host_name(host: str) -> str:
    try:
        return "" if "@" in host else (urlsplit(f"//{host}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _is_cross_site(request: Request) -> bool:
    """Another site may link to a page, and no more. So may another port of this host."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        followed_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        return site not in ("same-origin", "none") and not followed_link
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")
