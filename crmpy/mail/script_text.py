"""The text that CRM114's mail scripts hand to the classifier in place of the raw message."""

from crmpy.settings import Settings

_BASE64_HEADER = b"content-transfer-encoding: base64"
_DECODED_NAME = b"Content-Transfer-Prior-Encoding"


def reaver_text(message: bytes, settings: Settings) -> bytes:
    """What mailreaver classifies."""
    text = _expanded(message[: settings.decision_length], settings) + b" \n  \n\n"
    return _rewritten(text, settings, forwards=True)


def trainer_text(message: bytes, settings: Settings) -> bytes:
    """What mailtrainer and mailfilter classify and learn: the message two or three times over."""
    head = message[: settings.decision_length]
    expanded = _expanded(head, settings)
    if settings.decode_base64 and _DECODED_NAME.lower() in expanded.lower():
        copies = head, expanded, expanded
    else:
        copies = head, b"", head
    return _rewritten(b" \n ".join(copies) + b" \n", settings, forwards=False)


def _expanded(text: bytes, settings: Settings) -> bytes:
    if not settings.decode_base64 or _BASE64_HEADER not in text.lower():
        return text
    from crmpy.mail.script_base64 import expand

    return expand(text, _BASE64_HEADER, _DECODED_NAME)


def _rewritten(text: bytes, settings: Settings, forwards: bool) -> bytes:
    if not settings.rewrites:
        return text
    from crmpy.mail.rewrites import rewrite

    return rewrite(text, settings.rewrites, forwards)
