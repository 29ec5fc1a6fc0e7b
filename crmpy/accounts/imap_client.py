"""IMAPClient, with a short cut for the FETCH replies of which `setup` reads many thousands.

The library's parser goes byte by byte, which took a sixth of `scripts/bench setup_imap`.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from imapclient import IMAPClient  # type: ignore[import-untyped]
from imapclient.response_parser import parse_fetch_response  # type: ignore[import-untyped]

Answers = dict[int, dict[bytes, Any]]

_MONTHS = {
    name: b"%02d" % number
    for number, name in enumerate(b"Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(), 1)
}
_NUMBER, _FLAG = rb"[1-9]\d{0,19}", rb"(?!NIL)[\\$A-Za-z][\w$-]*+"
_DATE = rb'"([ \d]\d)-(%b)-(\d{4}) (\d\d:\d\d:\d\d) ([-+]\d{4})"' % b"|".join(_MONTHS)
_ITEM = re.compile(
    rb"(?:(UID|RFC822\.SIZE|X-GM-MSGID) (%b)|FLAGS \(((?:%b ?)*+)\)|INTERNALDATE %b)(?: |\)\Z)"
    % (_NUMBER, _FLAG, _DATE)
)
_OPENING = re.compile(rb"\d+ \(")
_BEFORE_BODY = re.compile(rb"\d+ \(UID (%b) BODY\[\] \{(\d{1,12})\}" % _NUMBER)


class Client(IMAPClient):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._imap.debug = 0  # Or it formats a line for the log, five times for each message.

    def fetch(self, uids: Sequence[int], items: Sequence[str]) -> Answers:
        """By UID. It may hold news of other messages."""
        status, replies = self._imap.uid("FETCH", ",".join(map(str, uids)), f"({' '.join(items)})")
        self._checkok("fetch", status, replies)
        return usual_answers(replies) or parse_fetch_response(replies, normalise_times=False)


def usual_answers(replies: Sequence[Any]) -> Answers | None:
    """What the library makes of imaplib's replies, or None if one of them is at all unusual."""
    answers: Answers = {}
    rest = iter(replies)
    for reply in rest:
        if isinstance(reply, tuple):
            found = _BEFORE_BODY.fullmatch(reply[0])
            is_whole = found and int(found[2]) == len(reply[1]) and next(rest, None) == b")"
            parts = {b"UID": int(found[1]), b"BODY[]": reply[1]} if found and is_whole else {}
        else:
            parts = _items(reply or b"")
        if b"UID" not in parts:
            return None
        answers.setdefault(parts.pop(b"UID"), {}).update(parts)
    return answers


def _items(reply: bytes) -> dict[bytes, Any]:
    parts: dict[bytes, Any] = {}
    found = _OPENING.match(reply) if reply.endswith(b")") else None
    while found and found.end() < len(reply) and (found := _ITEM.match(reply, found.end())):
        name, number, flags, day, month, year, time, zone = found.groups()
        if name:
            parts[name] = int(number)
        elif flags is not None:
            parts[b"FLAGS"] = tuple(flags.split())
        else:
            text = b"%b-%b-%02dT%b%b" % (year, _MONTHS[month], int(day), time, zone)
            try:
                parts[b"INTERNALDATE"] = datetime.fromisoformat(text.decode())
            except ValueError:
                return {}
    return parts if found else {}
