"""Words with letters beyond ASCII, reduced to what a reader takes them for."""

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
        from unicodedata import category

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
    from unicodedata import normalize

    written = word.decode(errors="replace")
    pieces = normalize("NFKC", written).translate(_characters).split()
    for at, piece in enumerate(pieces):
        if len(piece) > 1 and not piece.isascii():
            latin = piece.translate(_LOOK_ALIKES)
            is_mixed = piece.encode("ascii", "ignore").lower().islower()
            pieces[at] = latin if is_mixed and latin.isascii() else piece.lower()
    plain = " ".join(pieces)
    disguised = (
        len(pieces) == 1 and plain.isascii() and plain.isalpha() and written.strip() != plain
    )
    return plain.encode(), disguised
