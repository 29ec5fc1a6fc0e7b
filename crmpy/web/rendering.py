"""Making a page. Nothing from mail is ever markup, and a page may load nothing from elsewhere."""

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
from crmpy.history.outcomes import OUTCOMES
from crmpy.web.context import context_of, visitor_of
from crmpy.web.wording import sentence, size_text
from crmpy.wording import counted

# Control characters, those that reverse the direction of text, and halves of characters.
_MISLEADING = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def _inline(*names: str) -> tuple[Markup, str]:
    """The files' text, and its name in a Content-Security-Policy."""
    text = "".join((files("crmpy.web") / "templates" / it).read_text("utf-8") for it in names)
    return Markup(text), f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


_STYLE, _STYLE_SOURCE = _inline("base.css", "pages.css")
_SCRIPT, _SCRIPT_SOURCE = _inline("pages.js")
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {_STYLE_SOURCE}; script-src {_SCRIPT_SOURCE}; "
        "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _harmless(value: object) -> object:
    return _MISLEADING.sub("\ufffd", value) if type(value) is str else value


def _brief_time(seconds: float | str) -> str:
    """Today's by the clock, and others by the day too."""
    if isinstance(seconds, str):
        seconds = datetime.fromisoformat(seconds).timestamp()
    day, today = date.fromtimestamp(seconds), date.today()
    form = "%H:%M" if day == today else "%-d %b %H:%M" if (today - day).days < 300 else "%-d %b %Y"
    return time.strftime(form, time.localtime(seconds))


def _name_and_address(sender: str) -> tuple[str, str]:
    name, _, rest = sender.rpartition("<")
    name = name.strip().strip('"')
    return (name, rest[:-1]) if name and rest.endswith(">") else (sender, "")


_templates = Environment(
    loader=PackageLoader("crmpy.web"),
    autoescape=True,
    auto_reload=False,
    finalize=_harmless,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(style=_STYLE, script=_SCRIPT, version=__version__, outcomes=OUTCOMES)
_templates.filters.update(
    number="{:,}".format,
    counted=counted,
    sentence=sentence,
    outcome_name=lambda outcome: outcome.replace("-", " ").capitalize(),
    # Two decimals, since that is how a score is compared with the thresholds.
    signed=lambda pr: f"{pr:+z.2f}".replace("-", "\N{MINUS SIGN}"),
    percent=lambda share: "under 0.1%" if 0 < share < 0.001 else f"{round(100 * share, 1):g}%",
    size=size_text,
    brief_time=_brief_time,
    full_time=lambda seconds: time.strftime("%a %-d %b %Y, %H:%M:%S %Z", time.localtime(seconds)),
    name_and_address=_name_and_address,
)


def render(request: Request, name: str, code: int = 200, /, **values: Any) -> HTMLResponse:
    context, visitor, path = context_of(request), visitor_of(request), request.scope["path"]
    query = {key: value for key, value in request.query_params.items() if key != "notice"}

    def here(**changes: object) -> str:
        """This page's address after `base`, with its query changed. An empty value is left out."""
        kept = {key: value for key, value in (query | changes).items() if value}
        return f"{quote(path)}?{urlencode(kept)}" if kept else quote(path)

    notice = context.notices.find(visitor.user, request.query_params.get("notice", ""))
    page = _templates.get_template(f"{name}.html").render(
        visitor=visitor,
        base=visitor.base,
        path=path,
        here=here,
        form_key=context.access.signature("form", visitor.session) if visitor.session else "",
        notice=notice if visitor.is_admin or visitor.user else None,
        **values,
    )
    return HTMLResponse(page, code, HEADERS)
