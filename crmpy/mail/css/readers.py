# cython: wraparound=True
"""How the value of each kind of CSS property is read, from its words into (unit, number) pairs.

Each reader raises ValueError for a value that a browser would ignore.
"""

from cython.cimports.crmpy.mail.css import structs as css

from crmpy.mail.css import effects
from crmpy.mail.css.syntax import components
from crmpy.mail.css.values import Quantity, Values, arguments, foreshortening, number, packed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Reader = Callable[[Values, list[bytes]], list[Quantity]]

UNSET: Quantity = (css.UNSET, 0)
INITIAL: dict[int, Quantity] = {
    css.VISIBILITY: (css.ABSOLUTE, False),
    css.FONT_SIZE: (css.ABSOLUTE, css.MEDIUM),
    css.LINE_HEIGHT: (css.EM, 1.2),
    css.COLOUR: (css.ABSOLUTE, 0xFF000000),
    css.FILL: (css.CURRENT_COLOUR, 0),
    **dict.fromkeys(
        (css.LETTER_SPACING, css.WHITE_SPACE, css.INDENT, css.SHADOW, css.STROKE), (css.ABSOLUTE, 0)
    ),
}
# Spam draws logos as gradients of hundreds of stops.
_STOPS_SAMPLED = 8
_MOST_WORDS = 24
# In pixels. A shadow further off, or more blurred, shows no letters.
_WIDEST_OUTLINE = 10
_FONT_SIZES = {
    b"xx-small": b"9px", b"x-small": b"10px", b"small": b"13px", b"medium": b"16px",
    b"large": b"18px", b"x-large": b"24px", b"xx-large": b"32px", b"xxx-large": b"48px",
    b"smaller": b"83%", b"larger": b"120%",
}  # fmt: skip
_FONT_STYLES = b"normal italic oblique small-caps bold bolder lighter".split()
_SYSTEM_FONTS = b"caption icon menu message-box small-caption status-bar".split()
_AUTOMATIC = b"auto none normal fit-content min-content max-content stretch".split()
_BACKGROUND_WORDS = b"""none repeat repeat-x repeat-y no-repeat space round scroll fixed local left
    right top bottom center cover contain auto border-box padding-box content-box text""".split()


def keywords(*groups: tuple[int, bytes]) -> "Reader":
    table = {word: value for value, words in groups for word in words.split()}

    def read(values: Values, words: list[bytes]) -> list[Quantity]:
        if len(words) > 2 or not all(word in table for word in words):
            raise ValueError(words)
        return [(css.ABSOLUTE, table[word]) for word in words]

    return read


def one(read: "Callable[[Values, bytes], Quantity]") -> "Reader":
    def read_one(values: Values, words: list[bytes]) -> list[Quantity]:
        (word,) = words
        return [read(values, word)]

    return read_one


def offset(values: Values, word: bytes) -> Quantity:
    return UNSET if word in _AUTOMATIC else values.length(word)


def extent(values: Values, word: bytes) -> Quantity:
    if word.startswith(b"-"):
        raise ValueError(word)
    return offset(values, word)


def sides(values: Values, words: list[bytes]) -> list[Quantity]:
    sizes = [offset(values, word) for word in words]
    return [sizes[place] for place in effects.side_places(len(sizes))]


def font_size(values: Values, word: bytes) -> Quantity:
    if word.startswith(b"-"):
        raise ValueError(word)
    return values.length(_FONT_SIZES.get(word, word), css.MEDIUM)


def line_height(values: Values, word: bytes) -> Quantity:
    if word == b"normal":
        return INITIAL[css.LINE_HEIGHT]
    return (css.EM, number(word)) if word[-1:].isdigit() else font_size(values, word)


def font(values: Values, words: list[bytes]) -> list[Quantity]:
    if len(words) == 1 and words[0] in _SYSTEM_FONTS:
        return [INITIAL[css.FONT_SIZE], INITIAL[css.LINE_HEIGHT]]
    size, *rest = (
        word
        for word in words
        if not (word in _FONT_STYLES and word != words[-1]) and not _is_weight(word)
    )
    has_height = len(rest) > 2 and rest[0] == b"/" and rest[1][:1] in b"0123456789."
    if not rest:
        raise ValueError(words)
    return [font_size(values, size), line_height(values, rest[1] if has_height else b"normal")]


def _is_weight(word: bytes) -> bool:
    return (len(word) == 3 and word.isdigit()) or word.endswith((b"condensed", b"expanded"))


def _colours(values: Values, words: list[bytes]) -> list[Quantity]:
    """Those of the words that are colours, and the average of each gradient."""
    found: list[Quantity] = []
    for word in words[:_MOST_WORDS]:
        if word.partition(b"(")[0].endswith(b"gradient"):
            found.append(_average(values, components(arguments(word))))
        elif word not in _BACKGROUND_WORDS and not word.startswith((b"url(", b"calc(", b"image")):
            found += [] if word[0] in b"0123456789.+-,/" else [values.colour(word)]
    return found


def _average(values: Values, words: list[bytes]) -> Quantity:
    stops: list[int] = []
    words = [word for word in words if word != b","]
    for word in words[:: len(words) // _STOPS_SAMPLED + 1]:
        try:
            is_stop = word not in (b"to", b"at") and b"gradient" not in word
            stops += [int(stop) for _, stop in _colours(values, [word] if is_stop else [])]
        except ValueError:
            pass
    alpha, *channels = (
        sum([stop >> shift & 255 for stop in stops]) / 255 / max(len(stops), 1)
        for shift in (24, 16, 8, 0)
    )
    return css.ABSOLUTE, packed(alpha, channels)


def image(values: Values, words: list[bytes]) -> list[Quantity]:
    """Pictures are taken as not loaded, so only a gradient has a colour."""
    return _colours(values, [word for word in words if b"gradient(" in word][:1]) or [UNSET]


def background(values: Values, words: list[bytes]) -> list[Quantity]:
    plain = _colours(values, [word for word in words if b"gradient(" not in word])
    (under,) = plain or [UNSET]
    return [under, *image(values, words), (css.ABSOLUTE, b"text" in words)]


def outline(values: Values, words: list[bytes]) -> list[Quantity]:
    """A shadow or a stroke can draw letters that have no colour of their own."""
    words = words[: words.index(b",")] if b"," in words else words
    sizes = [abs(values.pixels(word)) for word in words if word[0] in b"0123456789.+-"]
    if not 0 < max(sizes, default=0) <= _WIDEST_OUTLINE:
        return [(css.ABSOLUTE, 0)]
    return _colours(values, words)[:1] or [(css.CURRENT_COLOUR, 0)]


def paint(values: Values, word: bytes) -> Quantity:
    if word.startswith(b"url("):
        return INITIAL[css.COLOUR]
    return values.colour(b"transparent" if word == b"none" else word)


def mask(values: Values, words: list[bytes]) -> list[Quantity]:
    """A mask that does not load hides everything."""
    unit, average = image(values, words)[0]
    shown = int(average) >> 24 if unit != css.UNSET else 255 * (b"url(" not in b"".join(words))
    return [(css.ABSOLUTE, shown / 255)]


def _numbers(*numbers: float) -> list[Quantity]:
    return [(css.ABSOLUTE, each) for each in numbers]


def display(values: Values, words: list[bytes]) -> list[Quantity]:
    if len(words) == 2 and b"none" not in words:
        is_inline = b"inline" in words
        words = [b"inline" if b"flow" in words else b"inline-block"] if is_inline else words[1:]
    (kind,) = _display_word(values, words)
    return [kind]


def scale(values: Values, words: list[bytes]) -> list[Quantity]:
    return _numbers(min([1 if word == b"none" else abs(values.share(word)) for word in words[:2]]))


def translate(values: Values, words: list[bytes]) -> list[Quantity]:
    shifts = [0 if word == b"none" else values.pixels(word, effects.USUAL_SIZE) for word in words]
    return _numbers(*[*shifts, 0][:2])


def rotate(values: Values, words: list[bytes]) -> list[Quantity]:
    return _numbers(foreshortening(words[-1]) if words[0] in (b"x", b"y") else 1)


def drawn_size(values: Values, word: bytes) -> Quantity:
    """In SVG a bare number is pixels."""
    return values.length(word + b"px" if word[-1:].isdigit() else word)


def font_attribute(values: Values, word: bytes) -> Quantity:
    step = int(word[:6].rstrip(b"ptx%;")) + (3 if word[:1] in b"+-" else 0)
    return css.ABSOLUTE, (10, 13, 16, 18, 24, 32, 48)[max(1, min(step, 7)) - 1]


_display_word = keywords(
    (css.AS_NONE, b"none table-column table-column-group"),
    (css.AS_CONTENTS, b"contents"),
    (css.AS_INLINE, b"inline ruby ruby-text math"),
    (css.AS_INLINE_BLOCK, b"inline-block inline-flex inline-grid inline-table -webkit-inline-box"),
    (css.AS_CELL, b"table-cell"),
    (css.AS_TABLE, b"table table-row table-row-group table-header-group table-footer-group"),
    (css.AS_BLOCK, b"block flow flow-root list-item table-caption -webkit-box"),
    (css.AS_FLEX, b"flex grid -webkit-flex"),
)
_overflow_word = keywords(
    (css.SPILLS, b"visible"), (css.SCROLLS, b"auto scroll overlay"), (css.CLIPS, b"hidden clip")
)


def overflow(values: Values, words: list[bytes]) -> list[Quantity]:
    return _overflow_word(values, words) * 2


def colour(values: Values, word: bytes) -> Quantity:
    return values.colour(word, True)


def attribute_colour(values: Values, words: list[bytes]) -> list[Quantity]:
    return [values.attribute_colour(b" ".join(words))]


def share(values: Values, word: bytes) -> Quantity:
    return css.ABSOLUTE, values.share(word)


def layer(values: Values, word: bytes) -> Quantity:
    return UNSET if word == b"auto" else (css.ABSOLUTE, number(word))


def clip(values: Values, words: list[bytes]) -> list[Quantity]:
    return _numbers(any(effects.clips_all(values, word) for word in words[:2]))


def containment(values: Values, words: list[bytes]) -> list[Quantity]:
    """Whether the box takes no size from its content, and clips it."""
    return _numbers(b"strict" in words or (b"paint" in words and b"size" in words))


def background_clip(values: Values, words: list[bytes]) -> list[Quantity]:
    return _numbers(b"text" in words)


def filters(values: Values, words: list[bytes]) -> list[Quantity]:
    return _numbers(effects.filtered(values, words))


def transform(values: Values, words: list[bytes]) -> list[Quantity]:
    return _numbers(*effects.transform(values, words))
