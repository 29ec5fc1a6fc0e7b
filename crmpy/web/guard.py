"""What every request for a page must pass: its Host, its origin, who sent it, and its size."""

import socket
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

from crmpy.user_links import LINK_DAYS, PATH_PREFIX
from crmpy.web.context import Context, Visitor
from crmpy.web.wording import size_text

# A form's framing, around a message of the largest size.
FORM_BYTES = 16 << 10
USERS_BYTES = 64 << 10
STRANGERS_BYTES = 4 << 10


class Guard:
    """It refuses by raising HTTPException, before any of the request's body is read."""

    def __init__(self, context: Context) -> None:
        self._context = context
        options = context.options
        names = [socket.gethostname(), *options.http_host, *(it.host for it in options.http)]
        names.append(urlsplit(options.public_url or "").netloc)
        self._names = {"localhost", *map(_host_name, names)} - {""}

    def identify(self, request: Request) -> Visitor:
        if not self._is_our_host(request):
            raise HTTPException(403, "That is not a name of this server. --http-host adds one.")
        if _is_cross_site(request):
            raise HTTPException(403, "This request came from another site.")
        if request.scope["path"].startswith(PATH_PREFIX):
            return self._user(request.scope["path"].removeprefix(PATH_PREFIX).partition("/")[0])
        access, headers = self._context.access, request.headers
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        if access.is_token(headers.get("password") or bearer * (scheme.lower() == "bearer")):
            return Visitor(is_admin=True)
        cookie = request.cookies.get(access.cookie_name, "")
        return Visitor(is_admin=True, session=cookie) if access.is_session(cookie) else Visitor()

    def check_size(self, request: Request, visitor: Visitor) -> None:
        """A body of no stated length is bounded only by the server's own, far higher limit."""
        if visitor.is_admin:
            limit, framing = self._context.options.max_size, FORM_BYTES
        elif "transfer-encoding" in request.headers:
            raise HTTPException(411, "The request must state its length.")
        else:
            limit, framing = USERS_BYTES if visitor.user else STRANGERS_BYTES, 0
        if int(request.headers.get("content-length", 0)) > limit + framing:
            raise HTTPException(413, f"That is over the limit of {size_text(limit)}.")

    def _user(self, token: str) -> Visitor:
        user = self._context.links.user_of(token)
        # A name that has since become an alias would open the mail of the user whom it stands for.
        if not user or self._context.shared.for_user(user).user != user:
            raise HTTPException(
                403,
                f"This link no longer works. A link lasts {LINK_DAYS} days, unless it is revoked. "
                "Use the one in your latest digest, or ask your administrator for a new one.",
            )
        return Visitor(user=user, base=PATH_PREFIX + token)

    def _is_our_host(self, request: Request) -> bool:
        """Against DNS rebinding, where a stranger points their own name at this address."""
        if (given := request.headers.get("host")) is None:
            return True  # No browser leaves it out.
        name = _host_name(given)
        with suppress(ValueError):
            if ip_address(name).is_loopback or name == (request.scope["server"] or [""])[0]:
                return True
        return name in self._names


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
