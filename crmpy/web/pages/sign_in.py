"""Trading the token for a session."""

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.web import forms
from crmpy.web.access import SESSION_SECONDS
from crmpy.web.context import context_of, visitor_of
from crmpy.web.rendering import render


def has_token_in_address(request: Request) -> bool:
    return context_of(request).access.is_token(request.query_params.get("token", ""))


def is_open(request: Request) -> bool:
    """Whether a stranger may make this request."""
    path = request.scope["path"]
    return bool(path == "/sign-in" or (path == "/" and has_token_in_address(request)))


def ask(request: Request, back: str = "", wrong: bool = False) -> Response:
    if not back and request.method == "GET" and "token" not in request.query_params:
        back = (request.scope["raw_path"] + b"?" + request.scope["query_string"]).decode("latin-1")
    return render(request, "sign-in", 401, back=back.removesuffix("?"), wrong=wrong)


def admit(request: Request, back: str) -> Response:
    access, response = context_of(request).access, forms.go_back(request, back)
    headers = request.headers
    scheme = headers.get("x-forwarded-proto") or headers.get("origin", "").partition(":")[0]
    response.set_cookie(
        access.cookie_name,
        access.new_session(),
        SESSION_SECONDS,
        secure=scheme == "https",
        httponly=True,
        # Not Strict, with which a link from a mail or a dashboard would ask for the token again.
        samesite="lax",
    )
    return response


async def sign_in(request: Request) -> Response:
    if request.method != "POST":
        return ask(request, "/")
    async with request.form(max_files=0) as form:
        token, back = forms.text(form, "token"), forms.text(form, "back")
    if context_of(request).access.is_token(token):
        return admit(request, back)
    return ask(request, back, wrong=True)


def sign_out(request: Request, _: FormData) -> Response:
    access, response = context_of(request).access, forms.go_back(request, "/")
    if session := visitor_of(request).session:
        access.end_session(session)
    response.delete_cookie(access.cookie_name)
    return response


ROUTES = [
    Route("/sign-in", sign_in, methods=["GET", "POST"]),
    forms.form_route("/sign-out", sign_out),
]
