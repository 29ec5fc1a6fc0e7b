"""Tables from hashed names to numbers, and what the HTML standard says of each element."""

from cython.cimports.crmpy.mail.html import structs
from cython.cimports.crmpy.mail.scanning import named
from cython.cimports.crmpy.native import index, u32, u32s, u64, u64s


class NameTable:
    """`capacity` is a power of two, and well above the number of names."""

    def __init__(self, capacity: index) -> None:
        self._names: u64s = memoryview(bytearray(8 * capacity)).cast("Q")
        self._values: u32s = memoryview(bytearray(4 * capacity)).cast("I")
        self._mask: u64 = capacity - 1

    def _slot(self, name: u64) -> index:
        slot: index = (name ^ name >> 24) & self._mask
        while self._names[slot] and self._names[slot] != name:
            slot = (slot + 1) & self._mask
        return slot

    def add(self, words: bytes, value: u32) -> None:
        """Set the bits of `value` for each of the words."""
        word: bytes
        for word in words.split():
            slot: index = self._slot(named(word))
            self._names[slot] = named(word)
            self._values[slot] |= value

    def find(self, name: u64) -> u32:
        found: u32 = self._values[self._slot(name)]
        return found


_HEADINGS = b" h1 h2 h3 h4 h5 h6"
_PARAGRAPHS = b""" address article aside blockquote center dd details dir div dl dt fieldset
    figcaption figure footer form header hgroup hr li listing main menu nav ol p plaintext pre
    search section summary ul xmp"""
_VOID = b""" area base basefont bgsound br col embed hr image img input keygen link meta param
    source track wbr"""
_RAW = b" iframe noembed noframes plaintext script style textarea title xmp"
_TABLE_PARTS = b" caption col colgroup tbody td tfoot th thead tr"
_MARKERS = b" applet caption marquee object td template th"
_METADATA = b" base basefont bgsound link meta noframes script style template title"

# The reader's own style sheet, as far as it bears on what is seen. Tables have theirs only in
# quirks mode, links only with a target, and dialogs only while they are closed.
DEFAULT_STYLES = (
    (b"a", b"color:#00e"),
    (b"table", b"font-size:medium;line-height:normal;white-space:normal;text-indent:0"),
    (b"dialog", b"display:none"),
    (b"small sub sup", b"font-size:smaller"),
    (b"big", b"font-size:larger"),
    (b"h1", b"font-size:2em"),
    (b"h2", b"font-size:1.5em"),
    (b"mark", b"color:black;background:#ff0"),
    (b"listing plaintext pre xmp", b"white-space:pre"),
    (b"nobr", b"white-space:nowrap"),
    (b"marquee svg", b"display:inline-block;overflow:hidden"),
    (b"button select textarea", b"display:inline-block;font-size:13px;color:#000;background:#fff"),
)

ELEMENTS = NameTable(512)
for _flags, _words in (
    (structs.BLOCK | structs.CLOSES_P | structs.SPECIAL, _PARAGRAPHS + _HEADINGS),
    (structs.BLOCK | structs.CLOSES_P, b"dialog"),
    (structs.BLOCK, b"body br caption html legend optgroup option"),
    (structs.HEADING, _HEADINGS),
    (structs.STYLED, b" ".join([words for words, _ in DEFAULT_STYLES])),
    (structs.VOID | structs.SPECIAL, _VOID),
    (structs.RAW | structs.SPECIAL, _RAW),
    (structs.SPECIAL, b"body button head html noscript select"),
    (structs.SCOPE | structs.SPECIAL, b"body foreignobject html select table" + _MARKERS),
    (structs.MARKER, _MARKERS),
    (structs.FORMATTING, b"a b big code em font i nobr s small strike strong tt u"),
    (structs.METADATA | structs.UNDISPLAYED, _METADATA),
    (structs.UNDISPLAYED, b"datalist head noembed param rp"),
    (structs.CHILDLESS, b"audio iframe meter noembed noframes progress template video"),
    (structs.TABLE_PART | structs.SPECIAL, _TABLE_PARTS),
    (structs.TABLE, b"table"),
    (structs.SECTION, b"tbody tfoot thead"),
    (structs.ROW, b"tr"),
    (structs.CELL, b"td th"),
    (structs.PICTURE, b"audio embed iframe image img input video"),
    (structs.SVG_UNDRAWN, b"clippath defs desc marker mask metadata pattern symbol"),
    (
        structs.LEAVES_SVG,
        b"""b big blockquote body br center code dd div dl dt em embed head hr i img li listing menu
        meta nobr ol p pre ruby s small span strike strong sub sup table tt u ul var"""
        + _HEADINGS,
    ),
):
    ELEMENTS.add(_words, _flags)

# The attributes that we keep. Those with HINTED stand for a style.
ATTRIBUTES = NameTable(128)
ATTRIBUTES.add(b"action class content height href id media open selected src style type width", 1)
ATTRIBUTES.add(b"xlink:href", 1)
ATTRIBUTES.add(b"bgcolor color hidden link popover size text", structs.HINTED)
ATTRIBUTES.add(b"display fill fill-opacity font-size opacity visibility", structs.HINTED)
ATTRIBUTES.add(b"x y", structs.HINTED)
