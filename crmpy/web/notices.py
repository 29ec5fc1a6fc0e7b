"""What a page says after a form was sent. It travels in the address, signed, so that any process
can show it, a reload repeats nothing, and no link can put words in our mouth.
"""

import json
import re
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import asdict, dataclass, field

from starlette.requests import Request
from starlette.responses import RedirectResponse

from crmpy.web.context import context_of

# A training to take back: the item's key, the layer, the identity in hex, and the label before.
Step = tuple[str, str | None, str, bool | None]
# With more, the address could be too long for a proxy.
MOST_STEPS = 200
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


@dataclass
class Notice:
    text: str = ""
    problem: str = ""
    undo: list[Step] = field(default_factory=list)
    # As it came, for the form that undoes it.
    signed: str = ""


def go_back(request: Request, back: str, notice: Notice | None = None) -> RedirectResponse:
    """To one of our own pages, whatever `back` says."""
    back = back if _OWN_PAGE.fullmatch(back) else "/"
    if notice:
        notice.undo = notice.undo if len(notice.undo) <= MOST_STEPS else []
        packed = urlsafe_b64encode(zlib.compress(json.dumps(asdict(notice)).encode())).decode()
        signed = f"{packed}.{context_of(request).access.signature('notice', packed)}"
        back += f"{'&' if '?' in back else '?'}notice={signed}"
    return RedirectResponse(back, 303)


def read_notice(request: Request, signed: str) -> Notice | None:
    packed, _, signature = signed.rpartition(".")
    if not context_of(request).access.is_signature("notice", packed, signature):
        return None
    return Notice(**json.loads(zlib.decompress(urlsafe_b64decode(packed))) | {"signed": signed})


def notice_in(request: Request) -> Notice | None:
    return read_notice(request, request.query_params.get("notice", ""))


def counted(count: int, noun: str = "message") -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
