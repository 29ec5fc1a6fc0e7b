"""HTML as the text that a reader sees, the text that is hidden, its links and its tags."""

import cython
from cython.cimports.crmpy.native import const_u8s, index, u8, u8s, u64

TYPE_CHECKING = False
if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

LONGEST = cython.declare(index, 100_000)
MOST_TAGS = cython.declare(index, 1500)
MARKUP_KEPT = cython.declare(index, 1500)
MOST_LINKS = 60
_MOST_HIDDEN = 20
_OPEN = cython.declare(u8, ord("<"))
_CLOSE = cython.declare(u8, ord(">"))
_SLASH = cython.declare(u8, ord("/"))
_INLINE_LETTER = cython.declare(u8, ord("q"))

_HIDING = "[hidden],[style*=none i],[style*=hidden i],[style*=':0'],[style*=': 0']"
_ZERO = ("0", "0px", "0pt", "0em", "0%", "0.0", "1px")
_HIDERS = {"display": ("none",), "visibility": ("hidden",), "opacity": ("0", "0.0")}


def _packed(names: bytes) -> frozenset[int]:
    return frozenset([int.from_bytes(name) for name in names.split()])


_BLOCKS = cython.declare(
    frozenset,
    _packed(
        b"""address article aside body br button center dd div dl dt footer form h1 h2 h3 h4 h5 h6
        header hr img li main nav ol option p pre section table td th title tr ul ockquote"""
    ),
)
# A parser reopens each of these in every later paragraph, which can take quadratic memory.
_REOPENED = cython.declare(
    frozenset, _packed(b"a b big code em font i nobr s small strike strong tt u")
)


class Page:
    """`visible` and `hidden` are UTF-8 text. `links` holds the targets of links and images.

    `markup` is what the first tags say.
    """

    def __init__(self, source: bytes) -> None:
        from selectolax.lexbor import LexborHTMLParser

        tree = LexborHTMLParser(_prepared(source[:LONGEST]))
        self.markup = _first_tags(source)
        self.links: list[bytes] = []
        for node in tree.css("[href],[src],[action]")[:MOST_LINKS]:
            attributes = node.attrs
            target = attributes.get("href") or attributes.get("src") or attributes.get("action")
            if target:
                self.links.append(target.encode().removeprefix(b"http").removeprefix(b"s:"))
        tree.strip_tags(["style", "script", "title", "template"])
        hidden: list[str] = []
        for node in tree.css(_HIDING) if _may_hide(source) else ():
            if len(hidden) < _MOST_HIDDEN and _is_hidden(node):
                hidden.append(node.text())
                node.decompose(recursive=False)
        self.hidden = " ".join(hidden).strip().encode()
        self.visible = tree.body.text().encode() if tree.body else b""


def _may_hide(source: bytes) -> bool:
    return b"style" in source or b"STYLE" in source or b"hidden" in source


def _is_hidden(node: "LexborNode") -> bool:
    style = (node.attrs.get("style") or "").lower().replace(" ", "").replace("!important", "")
    if "hidden" in node.attrs:
        return True
    for declaration in style.split(";"):
        name, _, value = declaration.strip().partition(":")
        if value in _HIDERS.get(name, ()):
            return True
        if name == "font-size" and value in _ZERO:
            # Layouts zero the size between columns, and set it again where the text is.
            return len(node.css("[style*=font i],[size]")) == 1
    return False


@cython.cfunc
def _first_tags(source: const_u8s) -> bytes:
    buffer = bytearray(MARKUP_KEPT)
    out: u8s = buffer
    used: index = 0
    inside: cython.bint = False
    at: index = 0
    while at < len(source) and used < MARKUP_KEPT:
        byte: u8 = source[at]
        inside |= byte == _OPEN
        if inside and (byte > 32 or out[used - 1] != 32):
            out[used] = max(byte, 32)
            used += 1
        inside &= byte != _CLOSE
        at += 1
    return bytes(buffer[:used])


@cython.cfunc
def _prepared(source: const_u8s) -> bytes:
    """The first MOST_TAGS tags, with a space before each that parts words.

    The tags that a parser would reopen get a new first letter, which makes them plain inline ones.
    """
    buffer = bytearray(len(source) + MOST_TAGS + 1)
    out: u8s = buffer
    used: index = 0
    tags: index = 0
    renamed: index = -1
    at: index
    for at in range(len(source)):
        byte: u8 = source[at]
        if byte == _OPEN:
            tags += 1
            if tags > MOST_TAGS:
                break
            start: index = at + 1 + (at + 1 < len(source) and source[at + 1] == _SLASH)
            name = _tag_name(source, start)
            if name in _BLOCKS:
                out[used] = 32
                used += 1
            elif name in _REOPENED:
                renamed = start
        out[used] = _INLINE_LETTER if at == renamed else byte
        used += 1
    return bytes(buffer[:used])


@cython.cfunc
@cython.exceptval(check=False)
def _tag_name(source: const_u8s, at: index) -> u64:
    """The last eight letters of the name, in lower case, as a number."""
    name: u64 = 0
    while at < len(source) and source[at] > _SLASH and source[at] not in (_OPEN, _CLOSE):
        name = name << 8 | source[at] | 32
        at += 1
    return name
