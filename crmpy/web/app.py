"""The routes, and how a failure is shown."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from crmpy.errors import CrmpyError, InputError, describe
from crmpy.server.handling import Count
from crmpy.server.log import fault, log
from crmpy.web import rspamd
from crmpy.web.context import Context
from crmpy.web.guard import Guard
from crmpy.web.pages import history, marking, message, overview, review, rules, sign_in, users
from crmpy.web.rendering import render

_PAGES = (overview, history, review, message, marking, users, rules, sign_in)
_TITLES = {
    400: "That cannot be used",
    403: "Refused",
    404: "Not found",
    413: "Too large",
    503: "The filter is not working",
}


def make_app(context: Context, count: Count | None) -> Starlette:
    routes: list[Route] = rspamd.Rspamd(context, count).routes
    routes += [route for page in _PAGES for route in page.ROUTES]
    app = Starlette(
        routes=routes,
        middleware=[Middleware(_ShowFailures), Middleware(Guard, context)],
        exception_handlers={HTTPException: _failure},
    )
    app.router.redirect_slashes = False
    app.state.context = context
    return app


class _ShowFailures:
    """Outside the guard, so that its refusals are shown like any other."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            await _failure(Request(scope), error)(scope, receive, send)


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code, text = error.status_code, error.detail
    elif isinstance(error, CrmpyError | OSError):
        code, text = 400 if isinstance(error, InputError) else 503, describe(error)
    else:
        code, text = 500, "Something went wrong in crmpy. The server's log says where."
        log(f"internal error: {fault(error)}")
    if request.scope["path"] in rspamd.PATHS:
        return JSONResponse({"error": text}, code)
    if code == 401:
        return sign_in.ask(request)
    if text == "Not Found":
        text = "There is no page at this address."
    return render(request, "failure", code, title=_TITLES.get(code, "It did not work"), text=text)
