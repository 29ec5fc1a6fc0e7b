"""Reading what a browser sends."""

from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crmpy.web.context import context_of, visitor_of


def form_route(path: str, handle: Callable[[Request, FormData], Response]) -> Route:
    """For a form of one of our own pages. `handle` runs in a thread."""

    async def endpoint(request: Request) -> Response:
        context, session = context_of(request), visitor_of(request).session
        async with request.form(max_files=1, max_part_size=context.options.max_size) as form:
            if session and not context.access.is_signature("form", session, text(form, "key")):
                raise HTTPException(403, "That form is out of date. Load its page again.")
            return await run_in_threadpool(handle, request, form)

    return Route(path, endpoint, methods=["POST"])


def text(form: FormData, name: str) -> str:
    value = form.get(name)
    return value if isinstance(value, str) else ""


def whole_number(given: str | None) -> int:
    """A number from an address, or 0 if it is none."""
    return int(given) if given and given.isdecimal() and len(given) < 18 else 0
