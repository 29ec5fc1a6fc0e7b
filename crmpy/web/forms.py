"""Reading the forms that a browser sends, and answering them."""

import re
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from crmpy.web.context import context_of, visitor_of
from crmpy.web.notices import Notice

MOST_FILES = 1000
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


def form_route(path: str, handle: Callable[[Request, FormData], Response]) -> Route:
    """For a form of one of our own pages. `handle` runs in a thread."""

    async def endpoint(request: Request) -> Response:
        context, session = context_of(request), visitor_of(request).session
        largest = context.options.max_size
        async with request.form(max_files=MOST_FILES, max_part_size=largest) as form:
            # A browser sends a cookie with any site's form. A token or a link it does not.
            if session and not context.access.is_signature("form", session, text(form, "key")):
                raise HTTPException(403, "That form is out of date. Load its page again.")
            return await run_in_threadpool(handle, request, form)

    return Route(path, endpoint, methods=["POST"])


def go_back(request: Request, back: str, notice: Notice | None = None) -> RedirectResponse:
    """To one of this visitor's own pages, whatever `back` says."""
    visitor = visitor_of(request)
    back = back if _OWN_PAGE.fullmatch(back) else "/"
    if notice:
        context_of(request).notices.add(visitor.user, notice)
        back += f"{'&' if '?' in back else '?'}notice={notice.id}"
    return RedirectResponse(visitor.base + back, 303)


def text(form: FormData, name: str) -> str:
    value = form.get(name)
    return value if isinstance(value, str) else ""


def files(form: FormData, name: str) -> list[tuple[str, bytes]]:
    """Each file's name and content. A browser sends one with no name when none was chosen."""
    uploads = [it for it in form.getlist(name) if isinstance(it, UploadFile)]
    return [(it.filename, it.file.read()) for it in uploads if it.filename]


def whole_number(given: str | None) -> int:
    """A number from an address, or 0 if it is none."""
    return int(given) if given and given.isdecimal() and len(given) < 18 else 0
