"""The text that CRM114's mail scripts hand to the classifier in place of the raw message.

Most deliveries have no base64 and no rewrites, so those are imported at need.
"""

from crmpy.settings import Recipe, Settings

_BASE64_HEADER = b"content-transfer-encoding: base64"
_DECODED_NAME = b"Content-Transfer-Prior-Encoding"
_BETWEEN, _AFTER = b" \n ", b" \n"
_WINDOW = 4  # how many tokens back a feature reaches
_OPENING_BYTES = 100  # of a header, which as a rule hold that many tokens
_NOT_TOKEN_OR_SPACE = bytes([*range(9), *range(14, 32), *range(127, 256)])


def reaver_text(message: bytes, settings: Settings) -> bytes:
    """What mailreaver classifies."""
    text = _expanded(message[: settings.decision_length], settings) + b" \n  \n\n"
    return _rewritten(text, settings, forwards=True)


def trainer_text(message: bytes, settings: Settings) -> bytes:
    """What mailtrainer and mailfilter classify and learn: the message two or three times over."""
    head = message[: settings.decision_length]
    copies = head, b"", head
    if settings.decode_base64:
        lowered = head.lower()
        expanded = _expanded(head, settings) if _BASE64_HEADER in lowered else head
        if expanded != head or _DECODED_NAME.lower() in lowered:
            copies = head, expanded, expanded
    return _rewritten(_BETWEEN.join(copies) + _AFTER, settings, forwards=False)


def without_repeated_copy(text: bytes, recipe: Recipe) -> bytes:
    """A trainer_text cut short where it can only repeat features that the recipe counts once.

    Those that reach back into the first copy are new, so the second keeps its first tokens.
    """
    if recipe.classifier != "osb" or not recipe.has("unique") or recipe.token_pattern:
        return text
    first = text[: (len(text) - len(_AFTER)) // 2 - len(_BETWEEN)]
    opening = first[: first.find(b"\n", _OPENING_BYTES) + 1]
    enough = len(opening.translate(None, _NOT_TOKEN_OR_SPACE).split()) >= _WINDOW
    if enough and text == first + _BETWEEN * 2 + first + _AFTER:
        return first + _BETWEEN + opening
    return text


def _expanded(text: bytes, settings: Settings) -> bytes:
    if not settings.decode_base64 or _BASE64_HEADER not in text.lower():
        return text
    from crmpy.mailfilter.script_base64 import expand

    return expand(text, _BASE64_HEADER, _DECODED_NAME)


def _rewritten(text: bytes, settings: Settings, forwards: bool) -> bytes:
    if not settings.rewrites:
        return text
    from crmpy.mailfilter.rewrites import rewrite

    return rewrite(text, settings.rewrites, forwards)
