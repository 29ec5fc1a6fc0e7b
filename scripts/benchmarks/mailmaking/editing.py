"""Taking a message apart, and giving it another header or body."""

import base64
import email
import html
import re
from collections.abc import Callable
from email.message import Message

from selectolax.lexbor import LexborHTMLParser

_FIELD = re.compile(rb"(?m)^([!-9;-~]+):.*\n(?:[ \t].*\n)*")
_LIST_FIELD = re.compile(
    rb"list-|x-mailman|x-beenthere|x-mailing-list|precedence|errors-to|sender$|archived-at"
    rb"|(x-)?message-id-hash|x-content-filtered-by"
)
_LIST_FOOTER = re.compile(rb"_{40,}\s+\S+ mailing list(?:.*\n?){0,4}\s*\Z")


def split(message: bytes) -> tuple[bytes, bytes]:
    header, _, body = message.replace(b"\r\n", b"\n").partition(b"\n\n")
    return header + b"\n", body


def with_fields(message: bytes, wanted: Callable[[bytes], object]) -> bytes:
    """With only the fields whose lower-case name is wanted."""
    header, body = split(message)
    kept = [field[0] for field in _FIELD.finditer(header) if wanted(field[1].lower())]
    return b"".join([*kept, b"\n", body])


def field(message: bytes, name: bytes) -> bytes:
    """Every such field, whole."""
    return split(with_fields(message, lambda found: found == name))[0].lstrip(b"\n")


def with_body(message: bytes, entity: bytes) -> bytes:
    """The same header over a MIME entity, which has its own Content-Type."""
    return split(with_fields(message, lambda name: not name.startswith(b"content-")))[0] + entity


def part(kind: str, text: str, name: str = "") -> bytes:
    disposition = f'Content-Disposition: attachment; filename="{name}"\n' if name else ""
    header = f"Content-Type: text/{kind}; charset=utf-8\n{disposition}"
    content = base64.encodebytes(text.encode(errors="replace"))
    return f"{header}Content-Transfer-Encoding: base64\n\n".encode() + content


def multipart(kind: str, *parts: bytes) -> bytes:
    boundary = f"=_{kind}_{len(parts)}".encode()
    body = b"".join(b"--%b\n%b\n" % (boundary, entity) for entity in parts)
    header = b'Content-Type: multipart/%b; boundary="%b"\n\n' % (kind.encode(), boundary)
    return header + body + b"--%b--\n" % boundary


def _decoded(entity: Message) -> str:
    content = entity.get_payload(decode=True)
    assert isinstance(content, bytes)
    try:
        return content.decode(entity.get_content_charset() or "latin-1", "replace")
    except (LookupError, ValueError):
        return content.decode("latin-1")


def shown_part(message: bytes) -> tuple[str, str]:
    """The subtype and text of the first HTML part, else of the first plain one."""
    entities = list(email.message_from_bytes(message).walk())
    for kind in "html", "plain":
        for entity in entities:
            if entity.get_content_type() == f"text/{kind}":
                return kind, _decoded(entity)
    return "plain", ""


def as_page(message: bytes) -> str:
    kind, text = shown_part(message)
    return text if kind == "html" else paragraph(text)


def paragraph(text: str) -> str:
    return f"<p>{html.escape(text, quote=False)}</p>".replace("\n", "<br>\n")


def as_text(message: bytes) -> str:
    kind, text = shown_part(message)
    if kind == "html":
        page = LexborHTMLParser(text)
        page.strip_tags(["head", "script", "style"])
        text = re.sub(r"\s*\n\s*", "\n", re.sub(r"[^\S\n]+", " ", page.text(separator=" ")))
    return text.strip()


def without_list_marks(message: bytes) -> bytes:
    """As if it had not come through Mailman: without the list's own fields and its footer."""
    message = with_fields(message, lambda name: not _LIST_FIELD.match(name))
    parsed, changed = email.message_from_bytes(message), False
    for entity in parsed.walk():
        content = entity.get_payload(decode=True)
        if isinstance(content, bytes) and (footer := _LIST_FOOTER.search(content[-600:])):
            del entity["Content-Transfer-Encoding"]
            entity["Content-Transfer-Encoding"] = "base64"
            entity.set_payload(base64.encodebytes(content[: -len(footer[0])]).decode())
            changed = True
    if not changed:
        return message
    rewritten = parsed.as_bytes(policy=parsed.policy.clone(max_line_length=0))
    content_fields = with_fields(rewritten, lambda name: name.startswith(b"content-"))
    return with_body(message, content_fields)
