"""The pages as an ASGI application: who may reach which, and how a failure is shown."""

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from crmpy.errors import CrmpyError, InputError, describe
from crmpy.filter import Filter
from crmpy.server.log import fault, log
from crmpy.server.options import ServerOptions
from crmpy.user_links import PATH_PREFIX
from crmpy.web.context import Context, Guarded, visitor_of
from crmpy.web.guard import Guard
from crmpy.web.items import Gone
from crmpy.web.pages import (
    check,
    history,
    marking,
    message,
    overview,
    review,
    rules,
    sign_in,
    train,
    users,
)
from crmpy.web.rendering import render
from crmpy.web.wording import sentence

_ADMIN_PAGES = (overview, history, review, message, check, marking, train, users, rules, sign_in)
# A link opens these and no others. Each keeps to the mail of `Visitor.user`.
_USER_PAGES = (review, message, marking, rules, users)
_TITLES = {
    400: "That cannot be used",
    403: "Refused",
    404: "Not found",
    413: "Too large",
    503: "This page is not available",
}


def make_app(shared: Filter, options: ServerOptions, guarded: Guarded) -> ASGIApp:
    """One process must serve it, since notices are kept in memory."""
    return _Pages(Context(shared, options, guarded))


class _Pages:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._guard = Guard(context)
        admin_routes = [route for page in _ADMIN_PAGES for route in page.ROUTES]
        user_routes = [route for page in _USER_PAGES for route in page.USER_ROUTES]
        self._for_admin = Router(admin_routes, redirect_slashes=False)
        self._for_users = Router(user_routes, redirect_slashes=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # With "app" in the scope, a router raises its 404 and 405 instead of answering them.
        scope = {**scope, "app": self, "crmpy.context": self._context}
        request = Request(scope, receive)
        try:
            visitor = scope["crmpy.visitor"] = self._guard.identify(request)
            if visitor.user:
                scope["path"] = scope["path"].removeprefix(visitor.base) or "/"
            elif not (visitor.is_admin or sign_in.is_open(request)):
                raise HTTPException(401)
            self._guard.check_size(request, visitor)
            router = self._for_users if visitor.user else self._for_admin
            await router(scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            await _failure(request, error)(scope, receive, send)


def _failure(request: Request, error: Exception) -> Response:
    visitor = visitor_of(request)
    if isinstance(error, HTTPException):
        code, text = error.status_code, error.detail
    elif isinstance(error, InputError):
        code, text = 404 if isinstance(error, Gone) else 400, sentence(describe(error))
    elif isinstance(error, CrmpyError | OSError):
        code, text = 503, sentence(describe(error))
        # The cause names the site's files and servers, which are the administrator's business.
        if visitor.user or request.scope["path"].startswith(PATH_PREFIX):
            log(f"a user's page failed: {text}")
            text = "Try again later, or tell your administrator."
    else:
        code, text = 500, "Something went wrong in crmpy. The server's log says where."
        log(f"internal error: {fault(error)}")
    if code == 401:
        return sign_in.ask(request)
    if text == "Not Found":
        text = "There is no page at this address."
    return render(request, "failure", code, title=_TITLES.get(code, "It did not work"), text=text)
