"""Header fields as text to show, and as text to search."""

import re
import unicodedata
from contextlib import suppress

from crmpy.errors import InputError
from crmpy.history.lines import LONGEST_FIELD
from crmpy.mail.mime.charsets import field_text

LONGEST_TEXT = 300
MOST_WORDS = 100
# What a mail reader puts around a name or an address that is copied from it.
_SEPARATORS = re.compile(r'[\s"<>,;()\[\]\u201c-\u201e\xab\xbb]+|\bmailto:')
_ACCENTS = re.compile("[\u0300-\u036f]+")
# Letters that Unicode does not take apart into a plain letter and an accent, and curly apostrophes.
_PLAIN = str.maketrans("øłđðħ\u0131\u2018\u2019", "olddhi''") | {0xE6: "ae", 0x153: "oe"}


def readable(field: bytes) -> str:
    """A header field's value as one short line."""
    text = field[:LONGEST_FIELD].decode("utf-8", "replace")
    if not text.isascii() or "=?" in text or "\x1b" in text:
        # A field that cannot be decoded is shown as it came.
        with suppress(Exception):
            text = field_text(field[:LONGEST_FIELD]).decode("utf-8", "replace")
    return (text if text.isprintable() else " ".join(text.split()))[:LONGEST_TEXT]


def _without_case_or_accents(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def searchable(*texts: str) -> bytes:
    """What is stored for `search_condition` to look in."""
    return _without_case_or_accents(" ".join(texts)).encode(errors="replace")


def search_condition(typed: str) -> tuple[list[str], dict[str, bytes]]:
    """SQL conditions that each typed word is within the column `searched`, and their values."""
    text = _without_case_or_accents(typed)
    words = {it.strip("'") for it in _SEPARATORS.split(text)} - {""} or set(text.split())
    if len(words) > MOST_WORDS:
        raise InputError(f"a search can have at most {MOST_WORDS} words")
    # The longest is the likeliest to rule a row out.
    ordered = sorted(words, key=len, reverse=True)
    values = {f"word{n}": word.encode(errors="replace") for n, word in enumerate(ordered)}
    return [f"instr(searched, :{name})" for name in values], values
