# The records and constants that the stages of rendering share. typings/ repeats them for mypy.

from crmpy.native cimport const_u8p, f32, f64, index, u8, u32, u64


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
    FRAME = TABLE | SECTION | ROW

# The CSS properties that bear on what is seen. The last two stand for `--name` and `var()`.
cdef enum:
    VISIBILITY, FONT_SIZE, LINE_HEIGHT, LETTER_SPACING, WHITE_SPACE, INDENT
    COLOUR, FILL, SHADOW, STROKE, BACKGROUND, GRADIENT, BACKGROUND_CLIP
    DISPLAY, CONTENT_VISIBILITY, OPACITY, FILTER, MASK, CONTENT
    POSITION, FLOAT, Z_INDEX, LEFT, TOP, RIGHT, BOTTOM, MARGIN_LEFT, MARGIN_TOP
    WIDTH, HEIGHT, MAX_WIDTH, MAX_HEIGHT, MIN_WIDTH, MIN_HEIGHT
    OVERFLOW_X, OVERFLOW_Y, CONTAIN, CLIP, CLIP_PATH
    TRANSFORM_SCALE, TRANSFORM_X, TRANSFORM_Y, SCALE, ROTATE, TRANSLATE_X, TRANSLATE_Y, ZOOM
    VARIABLE, SUBSTITUTED

# Units. ABSOLUTE is for pixels, colours and keywords; UNSET undoes what ranks lower.
cdef enum:
    ABSOLUTE, EM, REM, PERCENT, CURRENT_COLOUR, UNSET

# Keywords of display, position, overflow and white-space.
cdef enum:
    AS_NONE, AS_CONTENTS, AS_INLINE, AS_INLINE_BLOCK, AS_CELL, AS_TABLE, AS_BLOCK, AS_FLEX
cdef enum:
    STATIC, RELATIVE, OUT_OF_FLOW, FIXED
cdef enum:
    SPILLS, SCROLLS, CLIPS
cdef enum:
    KEEPS_LINES = 1
    NO_WRAP = 2

# What a search through CSS may stop at.
cdef enum:
    SEMICOLON = 1
    OPEN_BRACE = 1 << 1
    CLOSE_BRACE = 1 << 2
    CLOSE_BRACKET = 1 << 3
    COMMA = 1 << 4
    SEPARATOR = 1 << 5

# Of two settings the one of higher rank wins. Below these fields comes its place in the page.
cdef enum:
    SPECIFICITY_SHIFT = 27
    LAYER_SHIFT = 55
    INLINE_SHIFT = 61
    IMPORTANT_SHIFT = 62
    UNLAYERED = 63

# What a rule styles.
cdef enum:
    ITSELF, BEFORE, AFTER

# Why text is not seen. Those from NOT_DISPLAYED on are ways of hiding it.
cdef enum:
    SEEN, NOT_CONTENT, NOT_RENDERED
    NOT_DISPLAYED, TOO_SMALL, CLIPPED, OFF_PAGE, TRANSPARENT, SAME_COLOUR

# The window of the reader that we model, and its text size, in pixels.
cdef enum:
    WINDOW_WIDTH = 1280
    WINDOW_HEIGHT = 720
    MEDIUM = 16


ctypedef const char *charp
ctypedef f64 *f64p
ctypedef u32 *u32p
ctypedef u64 *u64p
ctypedef AttributeRecord *Attribute
ctypedef NodeRecord *Node
ctypedef KeyRecord *Key
ctypedef KeyRecord **Keyp
ctypedef MatchRecord *Match
ctypedef CompoundRecord *Compound
ctypedef BoxRecord *Box

cdef struct AttributeRecord:
    u64 name
    const_u8p value
    index size
    AttributeRecord *next

# `text` is a text node's characters, or an element's start tag as it was written.
cdef struct NodeRecord:
    u64 name
    u32 flags, attribute_count, key_count, number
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

# A selector's part between combinators. `combinator` joins it to the part before.
cdef struct CompoundRecord:
    index first_key, last_key, start, end
    u8 combinator
    bint needs_library
    const_u8p answers

# How an element is drawn. Lengths are in pixels, and colours are 0xAARRGGBB.
cdef struct BoxRecord:
    u8 display, white_space, gone, box_hidden, text_hidden
    bint invisible, has_fill, backed, wordless
    f32 font_size, root_size, line_height, letter_spacing, scale, opacity
    f32 x, y, indent, line_indent, width, clip_width, clip_height, room
    u32 colour, table_colour, fill, shadow, stroke, background
    # The boxes that fixed and absolute positions refer to, and the one whose `room` its text uses up.
    BoxRecord *window
    BoxRecord *container
    BoxRecord *clipper
