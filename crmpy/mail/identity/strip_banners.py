# cython: wraparound=True
"""A message as it was before a gateway put a banner in each of its texts, for its identity."""

from binascii import Error, a2b_base64, a2b_qp, b2a_base64

import cython

from crmpy.mail.content.banners import CUE_WITHIN, has_cue, is_banner, without_banner
from crmpy.mail.mime.fields import split_message

# A gateway adds its banner to the shown texts, which are among the first parts.
_MOST_PIECES = 8
_OPENING = 32 << 10
_LONGEST_MARKUP = 3000
_BLOCKS = (b"div", b"table", b"p")


def without_banners(message: bytes, header: dict[bytes, bytes], start: int) -> bytes:
    """The message itself, unless its first text has a banner. Its body is at `start`."""
    if header.get(b"content-type", b"")[:10].lower() != b"multipart/":
        bare = _bare_content(header, message, start)
        return message if bare is None else message[:start] + bare
    if not has_cue(_first_text(message, start)):
        return message
    pieces = message[start - 1 :].split(b"\n--", _MOST_PIECES)
    changed = False
    for number, piece in enumerate(pieces[1:_MOST_PIECES], 1):
        header, body = _part(piece, 0)
        if (bare := _bare_content(header, piece, body)) is not None:
            pieces[number], changed = piece[:body] + bare, True
    return message[: start - 1] + b"\n--".join(pieces) if changed else message


@cython.cfunc
def _part(text: bytes, boundary: int) -> tuple[dict[bytes, bytes], int]:
    """The fields of what follows a boundary, and where its content starts."""
    line = text.find(b"\n", boundary) + 1
    fields, start = split_message(text[line : line + 2048])
    return dict(fields), line + start


@cython.cfunc
def _first_text(message: bytes, start: int) -> bytes:
    at = start - 1
    for _ in range(_MOST_PIECES):
        if not (at := message.find(b"\n--", at, start + _OPENING) + 1):
            break
        header, body = _part(message, at)
        if header.get(b"content-type", b"text/")[:5].lower() == b"text/":
            return _banner_places(header, message, body)
    return b""


@cython.cfunc
def _encoding(header: dict[bytes, bytes]) -> bytes:
    return header.get(b"content-transfer-encoding", b"").lower()


@cython.cfunc
def _is_page(header: dict[bytes, bytes]) -> bool:
    return header.get(b"content-type", b"")[:9].lower() == b"text/html"


@cython.cfunc
def _banner_places(header: dict[bytes, bytes], text: bytes, start: int) -> bytes:
    """Where a banner would be in the content at `start`, decoded."""
    if _encoding(header) == b"base64":
        text = text[start : start + _LONGEST_MARKUP].partition(b"-")[0].translate(None, b"\r\n")
        try:
            text, start = a2b_base64(text[: len(text) & ~3]), 0
        except Error:
            return b""
    if _is_page(header):
        start = _body_start(text, start)
        return text[start : start + _LONGEST_MARKUP // 3]
    return text[start : start + CUE_WITHIN] + text[-2 * CUE_WITHIN :]


@cython.cfunc
def _bare_content(header: dict[bytes, bytes], part: bytes, start: int) -> bytes | None:
    """The content at `start` without its banner and encoded as it was; None if it has none."""
    is_text = header.get(b"content-type", b"text/")[:5].lower() == b"text/"
    if not is_text or not has_cue(_banner_places(header, part, start)):
        return None
    content = part[start:]
    strip = _bare_page if _is_page(header) else without_banner
    if _encoding(header) == b"base64":
        try:
            text = a2b_base64(content)
        except Error:
            return None
        return None if (bare := strip(text)) == text else b2a_base64(bare)
    if _encoding(header) == b"quoted-printable" and not _is_page(header):
        # Encoded again, the rest would break its lines elsewhere.
        first, _, rest = content.replace(b"\r\n", b"\n").lstrip(b"\n").partition(b"\n\n")
        if is_banner(a2b_qp(first)):
            return without_banner(rest)
    return None if (bare := strip(content)) == content else bare


def _body_start(page: bytes, start: int = 0) -> int:
    for name in b"<body", b"<BODY":
        if (tag := page.find(name, start, start + _OPENING)) >= 0:
            return page.find(b">", tag) + 1
    return start


def _bare_page(page: bytes) -> bytes:
    """Without the first element of its body, if all the text in that is a banner."""
    start = _body_start(page)
    before, *tags = page[start : start + _LONGEST_MARKUP].split(b"<")
    names = [tag.partition(b">")[0].lower().split()[:1] for tag in tags]
    if before.strip() or not tags or not names[0] or names[0][0] not in _BLOCKS:
        return page
    end, depth = start + len(before), 0
    texts: list[bytes] = []
    for tag, name in zip(tags, names, strict=True):
        depth += (name == names[0]) - (name == [b"/" + names[0][0]])
        if not depth:
            rest = page[page.find(b">", end) + 1 :].removeprefix(b"<br>")
            text = a2b_qp(b" ".join(texts).replace(b"&nbsp;", b" "))
            return (
                page[:start] + (before + rest.lstrip() if before else rest)
                if is_banner(text)
                else page
            )
        end += 1 + len(tag)
        texts.append(tag.partition(b">")[2])
    return page
