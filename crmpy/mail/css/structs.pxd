# The constants and records of styles, selectors and boxes. typings/ repeats them for mypy.

from crmpy.native cimport const_u8p, f32, f64, index, u8, u32, u64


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

# Whether an element matches. "And" is the least of two answers, and "or" the greatest.
cdef enum:
    NO, MAYBE, YES

# Kinds of simple selector.
cdef enum:
    HAS_KEY = 1
    HAS_ATTRIBUTE, NTH, IS, NOT, HAS, ROOT, LINK, EMPTY, CHECKED, NEVER, UNDECIDED

# How an NTH selector counts.
cdef enum:
    FROM_FIRST = 1
    FROM_LAST = 2
    OF_TYPE = 4


ctypedef f64 *f64p
ctypedef SimpleRecord *Simple
ctypedef CompoundRecord *Compound
ctypedef BoxRecord *Box

# A simple selector, such as `.a`, `[name^=value]` or `:nth-child(step n + offset of arguments)`.
cdef struct SimpleRecord:
    u8 kind, counting, comparison
    bint ignores_case
    u64 name
    const_u8p value
    index size, step, offset
    CompoundRecord *arguments
    SimpleRecord *next

# A selector's part between combinators. `combinator` joins it to the part on its left.
# `alternative` leads to the next selector of a list.
cdef struct CompoundRecord:
    u8 combinator
    # Its type, ids and classes, which are the cheapest to test, and then the rest.
    SimpleRecord *keys
    SimpleRecord *simples
    CompoundRecord *left
    CompoundRecord *right
    CompoundRecord *alternative

# How an element is drawn. Lengths are in pixels, and colours are 0xAARRGGBB.
# `removed`, `box_hidden` and `text_hidden` give the reason, if any: for the element with all that is
# in it, for the element itself, and for its text alone. `wordless` is for SVG that draws no text.
cdef struct BoxRecord:
    u8 display, white_space, removed, box_hidden, text_hidden
    bint invisible, has_fill, has_backdrop, wordless
    f32 font_size, root_size, line_height, letter_spacing, scale, opacity
    f32 x, y, indent, line_indent, width, clip_width, clip_height, room
    u32 colour, table_colour, fill, shadow, stroke, background
    # The boxes that fixed and absolute positions refer to, and the one whose `room` its text uses up.
    BoxRecord *window
    BoxRecord *container
    BoxRecord *clipper
