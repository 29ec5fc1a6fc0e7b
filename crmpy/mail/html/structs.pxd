# A page's tokens and nodes. typings/ repeats them for mypy.

from crmpy.native cimport const_u8p, index, u32, u64


# Kinds of token.
cdef enum:
    FINISHED, CHARACTERS, START_TAG, END_TAG, COMMENT, DOCTYPE, CDATA

# A node's flags. names.py gives each element its own; those from TEXT on come from the parser.
cdef enum:
    BLOCK = 1
    VOID = 1 << 1
    RAW = 1 << 2
    SPECIAL = 1 << 3
    SCOPE = 1 << 4
    MARKER = 1 << 5
    FORMATTING = 1 << 6
    CLOSES_P = 1 << 7
    HEADING = 1 << 8
    METADATA = 1 << 9
    UNDISPLAYED = 1 << 10
    CHILDLESS = 1 << 11
    LEAVES_SVG = 1 << 12
    SVG_UNDRAWN = 1 << 13
    TABLE = 1 << 14
    SECTION = 1 << 15
    ROW = 1 << 16
    CELL = 1 << 17
    TABLE_PART = 1 << 18
    PICTURE = 1 << 19
    STYLED = 1 << 20
    TEXT = 1 << 21
    CONDITIONAL = 1 << 22
    FOREIGN = 1 << 23
    HINTED = 1 << 24
    OPEN = 1 << 25
    ACTIVE = 1 << 26
    IMPLIED = 1 << 27
    GENERATES = 1 << 28
    DOUBTFUL = 1 << 29  # We cannot tell whether some rule applies to it.
    FRAME = TABLE | SECTION | ROW


ctypedef const char *charp
ctypedef AttributeRecord *Attribute
ctypedef NodeRecord *Node
ctypedef KeyRecord *Key
ctypedef KeyRecord **Keyp
ctypedef MatchRecord *Match

cdef struct AttributeRecord:
    u64 name
    const_u8p value
    index size
    AttributeRecord *next

# `text` is a text node's characters, or an element's start tag as it was written.
cdef struct NodeRecord:
    u64 name
    u32 flags, key_count
    const_u8p text
    index size
    AttributeRecord *attributes
    KeyRecord *keys
    MatchRecord *matches
    NodeRecord *parent
    NodeRecord *first
    NodeRecord *last
    NodeRecord *previous
    NodeRecord *next
    # Of `html` and `body`: a repeated start tag, whose attributes are this element's too.
    NodeRecord *repeated
    # Its neighbours among the open elements and the active formatting elements.
    NodeRecord *outer
    NodeRecord *inner
    NodeRecord *earlier
    NodeRecord *later

# An element's name, id or class. `alike` is the next element's with the same.
cdef struct KeyRecord:
    u64 name
    NodeRecord *node
    KeyRecord *alike

cdef struct MatchRecord:
    u64 rank
    u32 block, target
    MatchRecord *next
