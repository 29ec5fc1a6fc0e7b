"""A message as it was before a gateway put a banner in each of its texts, for its identity."""

from binascii import Error, a2b_base64, a2b_qp, b2a_base64

from crmpy.mail.banners import has_cue, is_banner, without_banner
from crmpy.mail.fields import split_message

# A gateway marks the texts that are shown, and those come first.
_MOST_PIECES = 8
_OPENING = 32 << 10
_LONGEST_MARKUP = 3000
_BLOCKS = (b"div", b"table", b"p")


def without_banners(message: bytes) -> bytes:
    """The message itself, unless its first text has a banner."""
    fields, start = split_message(message)
    header = dict(fields)
    if header.get(b"content-type", b"")[:10].lower() != b"multipart/":
        bare = _bare_content(header, message[start:])
        return message if bare is None else message[:start] + bare
    if not has_cue(_first_text(message[start - 1 : start + _OPENING])):
        return message
    pieces = message[start - 1 :].split(b"\n--", _MOST_PIECES)
    changed = False
    for number, piece in enumerate(pieces[1:_MOST_PIECES], 1):
        header, body = _part(piece)
        if (bare := _bare_content(header, piece[body:])) is not None:
            pieces[number], changed = piece[:body] + bare, True
    return message[: start - 1] + b"\n--".join(pieces) if changed else message


def _part(piece: bytes) -> tuple[dict[bytes, bytes], int]:
    """The fields of what follows a boundary, and where its content starts."""
    line = piece.find(b"\n") + 1
    fields, start = split_message(piece[line : line + 2048])
    return dict(fields), line + start


def _first_text(opening: bytes) -> bytes:
    at = 0
    for _ in range(_MOST_PIECES):
        if not (at := opening.find(b"\n--", at) + 1):
            break
        header, body = _part(opening[at : at + 2048])
        if header.get(b"content-type", b"text/")[:5].lower() == b"text/":
            return _glimpse(header, opening[at + body :])
    return b""


def _encoding(header: dict[bytes, bytes]) -> bytes:
    return header.get(b"content-transfer-encoding", b"").lower()


def _is_page(header: dict[bytes, bytes]) -> bool:
    return header.get(b"content-type", b"")[:9].lower() == b"text/html"


def _glimpse(header: dict[bytes, bytes], content: bytes) -> bytes:
    """Where a banner would be, decoded."""
    if _encoding(header) == b"base64":
        content = content[:_LONGEST_MARKUP].partition(b"-")[0].translate(None, b"\r\n")
        try:
            content = a2b_base64(content[: len(content) & ~3])
        except Error:
            return b""
    if _is_page(header):
        start = _body_start(content)
        return content[start : start + _LONGEST_MARKUP // 3]
    return content[:200] + content[-400:]


def _bare_content(header: dict[bytes, bytes], content: bytes) -> bytes | None:
    """The content without its banner and encoded as it was; None if it has none."""
    is_text = header.get(b"content-type", b"text/")[:5].lower() == b"text/"
    if not is_text or not has_cue(_glimpse(header, content)):
        return None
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


def _body_start(page: bytes) -> int:
    tag = max(page.find(b"<body", 0, _OPENING), page.find(b"<BODY", 0, _OPENING))
    return page.find(b">", tag) + 1 if tag >= 0 else 0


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
