"""How an element is drawn, from its style and its parent's box, and whether its text is legible.

There is no layout: a box knows how far it was moved and what clips it, but not where it stands.
"""

import cython
from cython.cimports.crmpy.mail.css import structs as css
from cython.cimports.crmpy.mail.css.cascade import Style
from cython.cimports.crmpy.mail.css.structs import Box, BoxRecord
from cython.cimports.crmpy.mail.html import structs as dom
from cython.cimports.crmpy.mail.html.structs import Node
from cython.cimports.crmpy.mail.scanning import named
from cython.cimports.crmpy.native import f32, index, u8, u32, u64
from cython.cimports.libc.math import fabs
from cython.cimports.libc.string import memcpy, memset

# Small print is 7 pixels or more, and hidden text 3 or less.
SMALLEST_TEXT = cython.declare(f32, 4.5)
FAINTEST = cython.declare(f32, 0.1)
# Of 255. On white, #e4e4e4 is too pale to read and #e0e0e0 is not.
LEAST_CONTRAST = cython.declare(f32, 28)
# Shifts that no layout makes: past the margin of a centred message, and past its top or foot.
FAR_LEFT = cython.declare(f32, -480)
FAR_UP = cython.declare(f32, -900)
FAR_DOWN = cython.declare(f32, 4000)
# A box less high than this is not one that a reader would scroll in.
LEAST_SCROLLED = cython.declare(f32, 40)
UNBOUNDED = cython.declare(f32, 1e9)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _has(style: Style, slot: u8) -> cython.bint:
    return style.present >> slot & 1 != 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _number(style: Style, slot: u8, default: f32) -> f32:
    number: f32 = style.numbers[slot] if _has(style, slot) else default
    return number


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _length(style: Style, slot: u8, box: Box, whole: f32, default: f32) -> f32:
    if not _has(style, slot):
        return default
    unit: u8 = style.units[slot]
    size: f32 = whole if unit == css.PERCENT else box.font_size if unit == css.EM else 1
    length: f32 = style.numbers[slot] * (box.root_size if unit == css.REM else size)
    return length


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _colour(style: Style, slot: u8, box: Box, default: u32) -> u32:
    if not _has(style, slot):
        return default
    is_current: cython.bint = style.units[slot] == css.CURRENT_COLOUR
    return box.colour if is_current else cython.cast(u32, style.numbers[slot])


def open_window(box: Box) -> cython.void:
    memset(box, 0, cython.sizeof(BoxRecord))
    box.display = css.AS_BLOCK
    box.font_size = box.root_size = css.MEDIUM
    box.line_height = UNBOUNDED
    box.scale = box.opacity = 1
    box.width = css.WINDOW_WIDTH
    box.clip_width = box.clip_height = UNBOUNDED
    box.colour, box.background = 0xFF000000, 0xFFFFFFFF
    box.table_colour = box.colour
    box.container = box.window = box


def lay_out(box: Box, parent: Box, node: Node, style: Style) -> cython.void:
    """`node` is null for generated content."""
    memcpy(box, parent, cython.sizeof(BoxRecord))
    flags: u32 = node.flags if node else 0
    name: u64 = node.name if node else 0
    box.display = css.AS_BLOCK if flags & dom.BLOCK or name == named(b"text") else css.AS_INLINE
    if flags & (dom.FRAME | dom.CELL | dom.UNDISPLAYED):
        box.display = css.AS_TABLE if flags & dom.FRAME else css.AS_CELL
        box.display = css.AS_NONE if flags & dom.UNDISPLAYED else box.display
    box.display = cython.cast(u8, _number(style, css.DISPLAY, box.display))
    position: u8 = cython.cast(u8, _number(style, css.POSITION, css.STATIC))
    if (
        box.display > css.AS_CONTENTS
        and box.display < css.AS_TABLE
        and (
            parent.display == css.AS_FLEX or position > css.RELATIVE or _number(style, css.FLOAT, 0)
        )
    ):
        box.display = css.AS_BLOCK
    if box.display == css.AS_NONE:
        is_content: cython.bint = not flags & dom.UNDISPLAYED or name == named(b"template")
        box.removed = box.removed or (css.NOT_DISPLAYED if is_content else css.NOT_CONTENT)
    if style.present and not box.removed:
        # In quirks mode, where a table has settings of its own, it takes the body's colour.
        if flags & dom.TABLE and style.quirks and not style.ranked >> css.COLOUR & 1:
            box.colour = box.table_colour
        _set_text(box, style)
        if name in (named(b"html"), named(b"body")):
            box.table_colour = box.colour
        if name == named(b"html"):
            box.root_size = box.font_size
        if box.display != css.AS_CONTENTS:
            _set_paint(box, style, name in (named(b"html"), named(b"body")))
            _move(box, style, position)
            # The window takes over the overflow of these two.
            if name not in (named(b"html"), named(b"body")):
                _clip(box, style, position)
    if box.display > css.AS_INLINE:
        box.line_indent = box.indent
    if style.present or box.removed or box.line_indent != parent.line_indent:
        box.box_hidden = box.removed or _why_unseen(box)
        box.text_hidden = box.box_hidden or _why_illegible(box)


@cython.cfunc
@cython.exceptval(check=False)
def _set_text(box: Box, style: Style) -> cython.void:
    box.font_size = _length(style, css.FONT_SIZE, box, box.font_size, box.font_size)
    box.line_height = _length(style, css.LINE_HEIGHT, box, box.font_size, box.line_height)
    box.letter_spacing = _length(style, css.LETTER_SPACING, box, box.font_size, box.letter_spacing)
    box.indent = _length(style, css.INDENT, box, box.width, box.indent)
    box.white_space = cython.cast(u8, _number(style, css.WHITE_SPACE, box.white_space))
    box.invisible = _number(style, css.VISIBILITY, box.invisible) != 0
    box.scale *= max(_number(style, css.ZOOM, 1), 0) or 1
    box.colour = _colour(style, css.COLOUR, box, box.colour)
    box.shadow = _colour(style, css.SHADOW, box, box.shadow)
    box.stroke = _colour(style, css.STROKE, box, box.stroke)
    if _has(style, css.FILL):
        box.has_fill = style.units[css.FILL] != css.CURRENT_COLOUR
        box.fill = _colour(style, css.FILL, box, 0)


@cython.cfunc
@cython.exceptval(check=False)
def _set_paint(box: Box, style: Style, is_canvas: cython.bint) -> cython.void:
    box.opacity *= max(0, min(_number(style, css.OPACITY, 1), 1))
    box.opacity *= _number(style, css.FILTER, 1) * _number(style, css.MASK, 1)
    under: u32 = _colour(style, css.BACKGROUND, box, 0)
    over: u32 = _colour(style, css.GRADIENT, box, 0)
    if _number(style, css.BACKGROUND_CLIP, 0):
        box.stroke = over or under
    elif (under | over) >> 24 and not (box.invisible and not is_canvas):
        box.background = _blended(over, _blended(under, box.background))
        box.has_backdrop |= under >> 24 == 255 and not is_canvas
    if _number(style, css.CONTENT_VISIBILITY, 0) and box.display > css.AS_INLINE:
        box.removed = css.NOT_DISPLAYED


@cython.cfunc
@cython.exceptval(check=False)
def _blended(over: u32, under: u32) -> u32:
    alpha: u32 = over >> 24
    colour: u32 = 0xFF000000
    shift: index
    for shift in range(0, 24, 8):
        colour |= (
            (over >> shift & 255) * alpha + (under >> shift & 255) * (255 - alpha)
        ) // 255 << shift
    return colour


@cython.cfunc
@cython.exceptval(check=False)
def _move(box: Box, style: Style, position: u8) -> cython.void:
    outer: Box = box.window if position == css.FIXED else box.container
    if position > css.RELATIVE:
        # It leaves the flow, and with it the clipping of the boxes in between.
        box.clip_width, box.clip_height = outer.clip_width, outer.clip_height
        box.clipper, box.width = outer.clipper, outer.width
        if _has(style, css.LEFT) or _has(style, css.RIGHT):
            box.x = outer.x
        if _has(style, css.TOP) or _has(style, css.BOTTOM):
            box.y = outer.y
    if position:
        right: f32 = _length(style, css.RIGHT, box, box.width, 0)
        bottom: f32 = _length(style, css.BOTTOM, box, css.WINDOW_HEIGHT, 0)
        across: f32 = _length(style, css.LEFT, box, box.width, -right)
        down: f32 = _length(style, css.TOP, box, css.WINDOW_HEIGHT, -bottom)
        if position > css.RELATIVE and outer == box.window:
            across, down = _from_window(box, style, position, across, down)
        box.x += across
        box.y += down
        box.container = box
        if _has(style, css.Z_INDEX):
            box.removed = box.removed or (
                css.CLIPPED if box.has_backdrop and style.numbers[css.Z_INDEX] < 0 else 0
            )
            box.has_backdrop = _colour(style, css.BACKGROUND, box, 0) >> 24 == 255
    if box.display == css.AS_INLINE:
        box.line_indent += _length(style, css.MARGIN_LEFT, box, box.width, 0)
    elif box.display != css.AS_CELL:
        box.x += _length(style, css.MARGIN_LEFT, box, box.width, 0)
    if box.display > css.AS_INLINE:
        box.y += (
            0 if box.display == css.AS_CELL else _length(style, css.MARGIN_TOP, box, box.width, 0)
        )
        box.x += _number(style, css.TRANSFORM_X, 0) + _number(style, css.TRANSLATE_X, 0)
        box.y += _number(style, css.TRANSFORM_Y, 0) + _number(style, css.TRANSLATE_Y, 0)
        box.scale *= _number(style, css.TRANSFORM_SCALE, 1) * _number(style, css.SCALE, 1)
        box.scale *= _number(style, css.ROTATE, 1)


@cython.cfunc
@cython.exceptval(check=False)
def _from_window(box: Box, style: Style, position: u8, across: f32, down: f32) -> tuple[f32, f32]:
    """Here the place is known, so a smaller shift than usual takes a box off the page."""
    width: f32 = _length(style, css.WIDTH, box, box.width, -FAR_LEFT)
    if _has(style, css.LEFT):
        across = FAR_LEFT if across + width <= 0 else across
    elif across:
        across = css.WINDOW_WIDTH if across >= width else FAR_LEFT if across <= -box.width else 0
    if _has(style, css.TOP):
        is_below: cython.bint = position == css.FIXED and down >= css.WINDOW_HEIGHT
        down = FAR_UP if down <= FAR_UP / 10 or is_below else down
    elif down <= -css.WINDOW_HEIGHT:
        down = FAR_UP
    return across, down


@cython.cfunc
@cython.exceptval(check=False)
def _clip(box: Box, style: Style, position: u8) -> cython.void:
    if _number(style, css.CLIP_PATH, 0) or (
        position > css.RELATIVE and _number(style, css.CLIP, 0)
    ):
        box.removed = box.removed or css.CLIPPED
    # Inline boxes have no size of their own, and tables grow to hold their text.
    if box.display not in (css.AS_INLINE_BLOCK, css.AS_BLOCK, css.AS_FLEX):
        return
    width: f32 = _size(style, box, css.WIDTH, css.MAX_WIDTH, css.MIN_WIDTH, box.width)
    box.width = width if width < UNBOUNDED else box.width
    across: f32 = _number(style, css.OVERFLOW_X, css.SPILLS)
    down: f32 = _number(style, css.OVERFLOW_Y, css.SPILLS)
    is_contained: cython.bint = _number(style, css.CONTAIN, 0) != 0
    if not (across or down or is_contained):
        return
    height: f32 = _size(style, box, css.HEIGHT, css.MAX_HEIGHT, css.MIN_HEIGHT, UNBOUNDED)
    if height >= UNBOUNDED / 1000:
        height = 0 if is_contained or not box.line_height else UNBOUNDED
    if across == css.CLIPS or box.width < LEAST_SCROLLED:
        box.clip_width = min(box.clip_width, box.width)
    if height < (UNBOUNDED if down == css.CLIPS else LEAST_SCROLLED):
        box.clip_height = min(box.clip_height, height)
        box.room = height * box.width
        box.clipper = box


@cython.cfunc
@cython.exceptval(check=False)
def _size(style: Style, box: Box, slot: u8, most: u8, least: u8, whole: f32) -> f32:
    size: f32 = _length(style, slot, box, whole, UNBOUNDED)
    size = min(size, _length(style, most, box, whole, UNBOUNDED))
    return max(size, _length(style, least, box, whole, 0))


@cython.cfunc
@cython.exceptval(check=False)
def _why_unseen(box: Box) -> u8:
    if box.invisible:
        return css.NOT_DISPLAYED
    if box.opacity < FAINTEST:
        return css.TRANSPARENT
    if min(box.clip_width, box.clip_height) < SMALLEST_TEXT:
        return css.CLIPPED
    if not (FAR_LEFT < box.x < css.WINDOW_WIDTH and FAR_UP < box.y < FAR_DOWN):
        return css.OFF_PAGE
    return css.SEEN if box.scale > FAINTEST else css.TOO_SMALL


@cython.cfunc
@cython.exceptval(check=False)
def _why_illegible(box: Box) -> u8:
    if box.font_size * box.scale < SMALLEST_TEXT or box.letter_spacing < -0.4 * box.font_size:
        return css.TOO_SMALL
    if not FAR_LEFT < box.line_indent < min(box.clip_width, 2 * css.WINDOW_WIDTH):
        return css.OFF_PAGE
    ink: u32 = box.fill if box.has_fill else box.colour
    if _stands_out(ink, box) or _stands_out(box.shadow, box) or _stands_out(box.stroke, box):
        return css.SEEN
    return css.TRANSPARENT if (ink >> 24) * box.opacity < 128 else css.SAME_COLOUR


@cython.cfunc
@cython.exceptval(check=False)
def _stands_out(ink: u32, box: Box) -> cython.bint:
    """By brightness or, as the eye is less sharp for it, by a large difference in hue."""
    red: f32 = cython.cast(f32, ink >> 16 & 255) - (box.background >> 16 & 255)
    green: f32 = cython.cast(f32, ink >> 8 & 255) - (box.background >> 8 & 255)
    blue: f32 = cython.cast(f32, ink & 255) - (box.background & 255)
    brightness: f32 = fabs(0.3 * red + 0.59 * green + 0.11 * blue)
    contrast: f32 = max(brightness, max(fabs(red), fabs(green), fabs(blue)) / 4)
    return contrast * box.opacity * (ink >> 24) >= LEAST_CONTRAST * 255
