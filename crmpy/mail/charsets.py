"""Text in any charset as UTF-8. The MIME library is slow to import, so it is called last."""

_ESCAPE = 27
_LOOK_LIKE_ASCII = (b"utf-7", b"utf-16", b"unicode")


def as_utf8(text: bytes, charset: bytes = b"") -> bytes:
    """Labels are often wrong, so text that is valid UTF-8 is taken as that."""
    if _ESCAPE not in text and not charset.startswith(_LOOK_LIKE_ASCII) and _is_utf8(text):
        return text
    if charset == b"iso-2022-jp" and not text.isascii():
        charset = b"shift_jis"
    elif not charset and text.find(b"\x1b$B") >= 0:
        charset = b"iso-2022-jp"
    if charset in (b"", b"us-ascii", b"iso-8859-1", b"windows-1252"):
        return text if _is_utf8(text) else text.decode("cp1252", "replace").encode()
    from fast_mail_parser import parse_email

    label = charset.translate(None, b'"\r\n')
    mail = parse_email(b'Content-Type: text/plain; charset="%b"\n\n%b' % (label, text))
    return "".join(mail.text_plain).encode()


def _is_utf8(text: bytes) -> bool:
    try:
        return text.isascii() or bool(text.decode())
    except UnicodeDecodeError:
        return False


def field_text(value: bytes) -> bytes:
    """A header field's value as UTF-8, with its encoded words decoded."""
    value = as_utf8(value)
    if b"=?" not in value:
        return value
    from fast_mail_parser import parse_email

    unfolded = b" ".join(value.split())
    return parse_email(b"Subject: %b\n\n" % unfolded, mode="metadata").subject.encode()
