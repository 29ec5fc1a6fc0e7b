"""Which child of a multipart a mail reader shows."""

import cython
from cython.cimports.crmpy.mail.mime.parts import Part
from cython.cimports.crmpy.native import index

from crmpy.mail.mime.parts import ENRICHED, HTML, PLAIN


def shown_child(part: Part) -> Part | None:
    """The one child that a reader shows, or None if it shows them all."""
    child: Part
    if part.opens_as == b"multipart/related":
        root = part.parameter(b"start").strip(b"<> ")
        for child in part.children if root else []:
            if child.fields.get(b"content-id", b"").strip(b"<> ") == root:
                return child
        return part.children[0]
    if part.opens_as not in (b"multipart/alternative", b"multipart/multilingual"):
        return None
    best: Part = part.children[0]
    highest: index = 0
    for child in part.children:
        richness: index = _richness(child)
        if richness >= highest:
            best, highest = child, richness
    return best


@cython.cfunc
def _richness(part: Part) -> index:
    """The standard prefers the last alternative, but readers prefer HTML wherever it stands."""
    if part.is_attachment and not part.children:
        return 0
    if part.opens_as == b"multipart/related" and part.children:
        return _richness(cython.cast(Part, shown_child(part)))
    if part.children:
        return max([_richness(child) for child in part.children])
    return 3 if part.opens_as == HTML else 2 if part.opens_as in (PLAIN, *ENRICHED) else 1
