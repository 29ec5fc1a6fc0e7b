"""The messages attached to a forward."""

from collections.abc import Iterator

from fast_mail_parser import ParseError, PyLazyMimePart, parse_email_tree


def attached_messages(forward: bytes) -> list[bytes]:
    """Each attached message, whole: a forward attached to a forward is not opened in turn."""
    try:
        return list(_attached(parse_email_tree(forward, mode="lazy")))
    except ParseError:
        return []


def _attached(part: PyLazyMimePart) -> Iterator[bytes]:
    # Some mail readers attach a message as a plain file.
    if part.is_message or part.filename.lower().endswith(".eml"):
        if part.content:
            yield part.content
    else:
        for child in part.children:
            yield from _attached(child)
