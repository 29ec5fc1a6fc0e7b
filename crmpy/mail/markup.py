"""One quick pass over HTML that bounds what the parser is given, and notes what to ask of it."""

import cython
from cython.cimports.crmpy.native import const_u8p, index, u8, u8s, u64, u64s
from cython.cimports.libc.string import memchr, memcpy

LONGEST = cython.declare(index, 100_000)
MOST_TAGS = cython.declare(index, 1000)
TAG_BYTES = cython.declare(index, 1000)
SPACE = cython.declare(u8, 32)

BLOCK = cython.declare(u8, 1)
# A parser reopens most inline tags in every later paragraph, which can take quadratic memory.
INLINE = cython.declare(u8, 2)
UNSEEN = cython.declare(u8, 3)
HIDER = cython.declare(u8, 4)
_NAMES = {
    BLOCK: b"""address article aside blockquote body br button center dd div dl dt footer form h1 h2
        h3 h4 h5 h6 header hr img li main nav ol option p pre section table td th tr ul""",
    INLINE: b"a b big code em font i nobr s small span strike strong tt u",
    UNSEEN: b"script style title",
    HIDER: b"display:n visibility:h opacity:0 font-size:0 font-size:1p",
}
_SELECTORS = {
    b"ay": "[style*=display i][style*=none i]",
    b"ty": "[style*=visibility i],[style*=opacity i]",
    b"ze": "[style*='size:0' i],[style*='size: 0' i],[style*='size:1px' i],[style*='size: 1px' i]",
}

# A small hash table of the names above, each as a number made of its last eight characters.
_names: u64s = memoryview(bytearray(8 * 256)).cast("Q")
_kinds: u8s = bytearray(256)
NAMES = cython.declare(u64s, _names)  # type: ignore[type-abstract]
KINDS = cython.declare(u8s, _kinds)  # type: ignore[type-abstract]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _slot(name: u64) -> u8:
    slot: u8 = name * cython.cast(u64, 0x9E3779B97F4A7C15) >> 56
    while NAMES[slot] and NAMES[slot] != name:
        slot += 1
    return slot


for _kind, _words in _NAMES.items():
    for _word in _words.split():
        _number = int.from_bytes(_word[max(len(_word) - 8, 0) :])
        KINDS[_slot(_number)] = _kind
        NAMES[_slot(_number)] = _number


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _find(data: const_u8p, byte: u8, start: index, end: index) -> index:
    found = cython.cast(const_u8p, memchr(data + start, byte, end - start))
    return found - data if found else end


@cython.cfunc
@cython.exceptval(check=False)
def _past_plain_tag(data: const_u8p, tag: index, limit: index) -> index:
    """The end of a tag, or its start if it may hold a link or if only a parser can find its end."""
    end: index = _find(data, ord(">"), tag, limit)
    quotes: u8 = 0
    apostrophes: u8 = 0
    linked: u8 = 0
    at: index
    for at in range(tag + 1, end):
        quotes ^= data[at] == ord('"')
        apostrophes ^= data[at] == ord("'")
        # The last letters of "href" and "src".
        last: u8 = data[at - 1] | SPACE
        linked |= (data[at] == ord("=")) & (
            (last == ord("f")) | (last == ord("c")) | (last == SPACE)
        )
    ends_a_comment: cython.bint = data[end - 1] == ord("-")
    return tag if end == limit or quotes or apostrophes or linked or ends_a_comment else end + 1


@cython.final
@cython.cclass
class Markup:
    """`prepared` is the start of the source, with a space before each tag that parts words. Inline
    tags have a new first letter, so that the parser gives them no special treatment.
    If nothing can be hidden, most tags are left out, since the parser takes its time over each.

    `unseen` names the elements in it that are never shown, and `hiders` has selectors for those
    that may be hidden.
    """

    prepared = cython.declare(bytes, visibility="readonly")
    first_tags = cython.declare(bytes, visibility="readonly")
    unseen = cython.declare(set, visibility="readonly")
    hiders = cython.declare(set, visibility="readonly")

    def __init__(self, source: bytes) -> None:
        self.unseen, self.hiders = set(), set()
        size: index = min(len(source), LONGEST)
        self._find_hiders(source, size)
        self._prepare(source, size)
        self._keep_first_tags(source, size)

    @cython.cfunc
    def _prepare(self, source: bytes, size: index) -> None:
        data: const_u8p = source
        needs_structure: cython.bint = bool(self.hiders)
        buffer = bytearray(size + MOST_TAGS + 1)
        out: u8s = buffer
        used: index = _find(data, ord("<"), 0, size)
        memcpy(cython.address(out[0]), data, used)
        tag: index = used
        kept: index = 0
        while tag < size and kept < MOST_TAGS:
            following: index = _find(data, ord("<"), tag + 1, size)
            start: index = tag + 1 + (data[tag + 1] == ord("/"))
            end: index = start
            name: u64 = 0
            while end < following and data[end] > ord("/") and data[end] != ord(">"):
                name = name << 8 | data[end] | SPACE
                end += 1
            kind: u8 = KINDS[_slot(name)]
            out[used] = SPACE
            used += kind == BLOCK
            if kind in (BLOCK, INLINE) and not needs_structure:
                tag = _past_plain_tag(data, tag, following)
            memcpy(cython.address(out[used]), data + tag, following - tag)
            kept += tag < start
            if kind == INLINE and tag < start:
                out[used + start - tag] = ord("q")
            elif kind == UNSEEN:
                self.unseen.add(source[start:end].decode("latin-1").lower())
            used += following - tag
            tag = following
        self.prepared = cython.cast(const_u8p, cython.address(out[0]))[:used]

    @cython.cfunc
    def _find_hiders(self, data: const_u8p, size: index) -> None:
        colon: index = _find(data, ord(":"), min(7, size), size)
        while colon < size - 3:
            if data[colon - 1] | SPACE in (ord("y"), ord("e")):
                name: u64 = 0
                at: index
                for at in range(colon - 7, colon + 1):
                    name = name << 8 | data[at] | SPACE
                at = colon + 1 + (data[colon + 1] == SPACE)
                name = name << 8 | data[at] | SPACE
                if HIDER in (KINDS[_slot(name)], KINDS[_slot(name << 8 | data[at + 1] | SPACE)]):
                    self.hiders.add(_SELECTORS[data[colon - 2 : colon].lower()])
            colon = _find(data, ord(":"), colon + 1, size)

    @cython.cfunc
    def _keep_first_tags(self, data: const_u8p, size: index) -> None:
        tags: list[bytes] = []
        room: index = TAG_BYTES
        start: index = _find(data, ord("<"), 0, size)
        while start < size and room > 0:
            end: index = _find(data, ord(">"), start, min(size, start + room))
            if data[start + 1] != ord("/"):
                tags.append(data[start:end])
                room -= end - start
            start = _find(data, ord("<"), end, size)
        self.first_tags = b"".join(tags)
