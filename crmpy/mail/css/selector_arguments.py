"""What stands in a selector's brackets: `[name^="value" i]` and `:nth-child(2n + 1)`."""

import cython
from cython.cimports.crmpy.mail.css import structs as css
from cython.cimports.crmpy.mail.css.structs import Simple
from cython.cimports.crmpy.mail.css.syntax import past_blanks, read_name, starts_name, unescape_all
from cython.cimports.crmpy.mail.html.dom import Document
from cython.cimports.crmpy.mail.html.names import NameTable
from cython.cimports.crmpy.mail.scanning import find_byte, is_digit, lower, named, starts_with
from cython.cimports.crmpy.native import const_u8p, index, u8, u8p, u64

LARGEST_NUMBER = cython.declare(index, 100_000_000)
# The HTML standard compares these attributes' values in any case.
CASELESS = cython.declare(NameTable, NameTable(128))
CASELESS.add(
    b"""accept accept-charset align alink axis bgcolor charset checked clear codetype color compact
    declare defer dir direction disabled enctype face frame hreflang http-equiv lang language link
    media method multiple nohref noresize noshade nowrap readonly rel rev rules scope scrolling
    selected shape target text type valign valuetype vlink""",
    True,
)


def read_attribute(
    document: Document, data: const_u8p, at: index, end: index, simple: Simple
) -> index:
    """Whether it is valid: YES, NO or MAYBE. The comparison is its operator's first byte, or 0."""
    at = past_blanks(data, at, end)
    has_name: cython.bint = starts_name(data, at, end)
    simple.name = named(b"")
    at = past_blanks(data, read_name(data, at, end, True, cython.address(simple.name)), end)
    if at == end:
        return css.YES if has_name else css.NO
    simple.comparison = data[at]
    at += data[at] in b"~|^$*"
    if at == end or data[at] != ord("="):
        # It may have a namespace.
        return css.MAYBE if simple.comparison in b"*|" else css.NO
    start: index = past_blanks(data, at + 1, end)
    word: u64 = named(b"")
    is_quoted: cython.bint = start < end and data[start] in b"\"'"
    if is_quoted:
        at = _string_end(data, start, end)
    else:
        at = read_name(data, start, end, False, cython.address(word))
    if not has_name or not (at < end if is_quoted else starts_name(data, start, end)):
        return css.NO
    start += is_quoted
    simple.value, simple.size = data + start, at - start
    if find_byte(data, ord("\\"), start, at) < at:
        plain: u8p = document.allocate(2 * simple.size)
        simple.value, simple.size = plain, unescape_all(data, start, at, plain)
    word = named(b"")
    at = read_name(data, past_blanks(data, at + is_quoted, end), end, True, cython.address(word))
    if past_blanks(data, at, end) < end or word not in (named(b""), named(b"i"), named(b"s")):
        return css.NO
    simple.ignores_case = word == named(b"i") or CASELESS.find(simple.name) != 0
    return css.MAYBE if word == named(b"s") else css.YES


@cython.cfunc
@cython.exceptval(check=False)
def _string_end(data: const_u8p, at: index, end: index) -> index:
    """Where its closing quote is, or `end` if it has none on its line."""
    quote: u8 = data[at]
    at += 1
    while at < end and data[at] != quote:
        if data[at] in b"\r\n\f":
            return end
        at += 3 if starts_with(data + at, b"\\\r\n") else 1 + (data[at] == ord("\\"))
    return min(at, end)


def read_formula(data: const_u8p, at: index, end: index, simple: Simple) -> index:
    """Read An+B. Returns `end`, or where the selectors after `of` start, or else -1."""
    at = past_blanks(data, at, end)
    word: u64 = named(b"")
    after: index = read_name(data, at, end, True, cython.address(word))
    if word in (named(b"odd"), named(b"even")):
        simple.step, simple.offset, at = 2, word == named(b"odd"), after
    else:
        at = _read_terms(data, at, end, simple)
        if at < 0 or starts_name(data, at, end):
            return -1
    at = past_blanks(data, at, end)
    if at == end:
        return end
    word = named(b"")
    after = read_name(data, at, end, False, cython.address(word))
    is_list: cython.bint = word == named(b"of") and not simple.counting & css.OF_TYPE
    return after if is_list and after < end else -1


@cython.cfunc
@cython.exceptval(check=False)
def _read_terms(data: const_u8p, at: index, end: index, simple: Simple) -> index:
    sign: index = -1 if data[at] == ord("-") else 1
    start: index = at + (data[at] in b"+-")
    at = _read_digits(data, start, end, simple)
    if at < 0 or at >= end or lower(data[at]) != ord("n"):
        simple.offset *= sign
        return at if at > start else -1
    simple.step, simple.offset = sign * (simple.offset if at > start else 1), 0
    start = past_blanks(data, at + 1, end)
    if start == end or data[start] not in b"+-":
        return at + 1
    sign = -1 if data[start] == ord("-") else 1
    start = past_blanks(data, start + 1, end)
    at = _read_digits(data, start, end, simple)
    simple.offset *= sign
    return at if at > start else -1


@cython.cfunc
@cython.exceptval(check=False)
def _read_digits(data: const_u8p, at: index, end: index, simple: Simple) -> index:
    """Leaves the number in `offset`."""
    simple.offset = 0
    while at < end and is_digit(data[at]):
        simple.offset = 10 * simple.offset + data[at] - ord("0")
        if simple.offset > LARGEST_NUMBER:
            return -1
        at += 1
    return at
