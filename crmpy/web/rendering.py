"""Making a page. Nothing from mail is ever markup, and a page may load nothing at all."""

import hashlib
import re
import time
from base64 import b64encode
from datetime import date, datetime
from importlib.resources import files
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from crmpy import __version__
from crmpy.web.context import context_of, visitor_of
from crmpy.web.notices import notice_in

# Control characters, those that reverse the direction of text, and halves of characters.
_MISLEADING = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def _inline(*names: str) -> tuple[Markup, str]:
    """The files' text, and its name in a Content-Security-Policy."""
    text = "".join((files("crmpy.web") / "templates" / it).read_text("utf-8") for it in names)
    return Markup(text), f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


_STYLE, _STYLE_SOURCE = _inline("base.css", "pages.css")
_SCRIPT, _SCRIPT_SOURCE = _inline("keys.js")
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {_STYLE_SOURCE}; script-src {_SCRIPT_SOURCE}; "
        "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _harmless(value: object) -> object:
    return _MISLEADING.sub("\ufffd", value) if type(value) is str else value


def size_text(size: int) -> str:
    for unit, bits in ("MiB", 20), ("KiB", 10):
        if size >> bits:
            return f"{round(size / (1 << bits), 1):g} {unit}"
    return f"{size} bytes"


def _brief_time(seconds: float | str) -> str:
    """Today's by the clock, and others by the day too."""
    if isinstance(seconds, str):
        seconds = datetime.fromisoformat(seconds).timestamp()
    day, today = date.fromtimestamp(seconds), date.today()
    form = "%H:%M" if day == today else "%-d %b %H:%M" if (today - day).days < 300 else "%-d %b %Y"
    return time.strftime(form, time.localtime(seconds))


def _name_and_address(sender: str) -> tuple[str, str]:
    found = re.fullmatch(r'"?([^<>]*?)"? ?<([^<>]*)>', sender)
    return (found[1], found[2]) if found and found[1] else (sender, "")


_templates = Environment(
    loader=PackageLoader("crmpy.web"),
    autoescape=True,
    auto_reload=False,
    finalize=_harmless,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(style=_STYLE, script=_SCRIPT, version=__version__)
_templates.filters.update(
    number="{:,}".format,
    signed=lambda pr, places=1: f"{pr:+z.{places}f}".replace("-", "\N{MINUS SIGN}"),
    percent=lambda share: "under 0.1%" if 0 < share < 0.001 else f"{round(100 * share, 1):g}%",
    size=size_text,
    brief_time=_brief_time,
    full_time=lambda seconds: time.strftime("%a %-d %b %Y, %H:%M:%S %Z", time.localtime(seconds)),
    name_and_address=_name_and_address,
)


def render(request: Request, name: str, code: int = 200, /, **values: Any) -> HTMLResponse:
    access, path = context_of(request).access, request.scope["path"]
    query = {key: value for key, value in request.query_params.items() if key != "notice"}

    def here(**changes: object) -> str:
        """This page's address, with some of its query changed. An empty value leaves one out."""
        kept = {key: value for key, value in (query | changes).items() if value}
        return f"{quote(path)}?{urlencode(kept)}" if kept else quote(path)

    admitted = visitor_of(request).is_admin
    page = _templates.get_template(f"{name}.html").render(
        admitted=admitted,
        path=path,
        here=here,
        form_key=access.signature("form", visitor_of(request).session) if admitted else "",
        notice=notice_in(request) if admitted else None,
        **values,
    )
    return HTMLResponse(page, code, HEADERS)
