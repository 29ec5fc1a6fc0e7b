"""Words with letters beyond ASCII, reduced to what a reader takes them for."""

from unicodedata import category, normalize

import cython
from cython.cimports.crmpy.native import index

_LOOK_ALIKES = str.maketrans(
    "АВЕЅІЈКМНОРСТУХԚԜаеѕіјорсухԁһԛԝӏкΑΒΕΖΗΙΚΜΝΟΡΤΥΧαικνορυϲıɑɡᴀʙᴄᴅᴇɢʜɪᴊᴋʟᴍɴᴏᴘʀᴛᴜᴠᴡʏᴢ",
    "ABESIJKMHOPCTYXQWaesijopcyxdhqwlkABEZHIKMNOPTYXaikvopuciagabcdeghijklmnoprtuvwyz",
)
_PUNCTUATION = {"‘": "'", "’": "'", "“": '"', "”": '"', "‐": "-", "–": "-", "—": "-"}  # noqa: RUF001
# Blanks that Unicode counts as letters or marks: a joiner, Hangul fillers, variation selectors.
_BLANKS = ((0x34F, 0x34F), (0x115F, 0x1160), (0x3164, 0x3164), (0xFE00, 0xFE0F), (0xFFA0, 0xFFA0))
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not part the units of meaning.
_UNSPACED = (
    (0xE00, 0xEFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x3040, 0x9FFF),
    (0xAC00, 0xD7AF),
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)
_MOST_KEPT = 50_000


class _Characters(dict[int, str]):
    """What each character becomes, worked out when it is first met."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        if code < 128:
            plain = char
        elif category(char) in ("Cf", "Cc") or _within(code, _BLANKS) or 0x300 <= code < 0x370:
            plain = ""
        elif category(char)[0] in "PS" or _within(code, _UNSPACED):
            plain = _PUNCTUATION.get(char, f" {char} ")
        else:
            plain = " " if char.isspace() else char
        if len(self) < _MOST_KEPT:
            self[code] = plain
        return plain


def _within(code: int, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(first <= code <= last for first, last in ranges)


_characters = _Characters()


def plain_letters(word: bytes) -> tuple[bytes, bool]:
    """The word without invisible, styled or look-alike characters, and whether it had any.

    Each symbol, and each character of a script without spaces, becomes a word of its own.
    """
    written: str = word.decode(errors="replace")
    pieces: list[str] = normalize("NFKC", written).translate(_characters).split()
    at: index
    for at in range(len(pieces)):
        piece: str = pieces[at]
        if len(piece) > 1 and not piece.isascii():
            pieces[at] = _as_latin(piece) or piece.lower()
    plain: str = " ".join(pieces)
    disguised = (
        len(pieces) == 1 and plain.isascii() and plain.isalpha() and written.strip() != plain
    )
    return plain.encode(), disguised


@cython.cfunc
def _as_latin(piece: str) -> str:
    """A word that mixes Latin letters with their look-alikes, all in Latin; else nothing."""
    for letter in piece:
        if "a" <= letter <= "z" or "A" <= letter <= "Z":
            latin: str = piece.translate(_LOOK_ALIKES)
            return latin if latin.isascii() else ""
    return ""
