"""The CSS properties that bear on what is seen, each read into (slot, unit, number) triples.

Names that start with "-html-" stand for HTML's own attributes.
"""

from cython.cimports.crmpy.mail.css import structs as css

from crmpy.mail.css import readers as read
from crmpy.mail.css.syntax import components
from crmpy.mail.css.values import Values

# A slot that a shorthand sets and we do not need.
_IGNORED = -1

_READERS: "dict[bytes, tuple[read.Reader, tuple[int, ...]]]" = {
    b"display": (read.display, (css.DISPLAY,)),
    b"visibility": (read.keywords((0, b"visible"), (1, b"hidden collapse")), (css.VISIBILITY,)),
    b"content-visibility": (
        read.keywords((0, b"visible auto"), (1, b"hidden")),
        (css.CONTENT_VISIBILITY,),
    ),
    b"opacity -webkit-opacity fill-opacity": (read.one(read.share), (css.OPACITY,)),
    b"filter -webkit-filter": (read.filters, (css.FILTER,)),
    b"mask mask-image -webkit-mask -webkit-mask-image": (read.mask, (css.MASK,)),
    b"font": (read.font, (css.FONT_SIZE, css.LINE_HEIGHT)),
    b"font-size": (read.one(read.font_size), (css.FONT_SIZE,)),
    b"line-height": (read.one(read.line_height), (css.LINE_HEIGHT,)),
    b"letter-spacing": (read.one(read.offset), (css.LETTER_SPACING,)),
    b"text-indent": (read.one(read.offset), (css.INDENT,)),
    b"white-space": (
        read.keywords(
            (0, b"normal"),
            (css.NO_WRAP, b"nowrap"),
            (css.KEEPS_LINES | css.NO_WRAP, b"pre"),
            (css.KEEPS_LINES, b"pre-wrap pre-line break-spaces"),
        ),
        (css.WHITE_SPACE,),
    ),
    b"color": (read.one(read.colour), (css.COLOUR,)),
    b"-webkit-text-fill-color -html-fill": (read.one(read.paint), (css.FILL,)),
    b"text-shadow": (read.outline, (css.SHADOW,)),
    b"-webkit-text-stroke": (read.outline, (css.STROKE,)),
    b"background": (read.background, (css.BACKGROUND, css.GRADIENT, css.BACKGROUND_CLIP)),
    b"background-color": (read.one(read.colour), (css.BACKGROUND,)),
    b"background-image": (read.image, (css.GRADIENT,)),
    b"background-clip -webkit-background-clip": (read.background_clip, (css.BACKGROUND_CLIP,)),
    b"position": (
        read.keywords(
            (css.STATIC, b"static"),
            (css.RELATIVE, b"relative"),
            (css.STATIC, b"sticky"),
            (css.OUT_OF_FLOW, b"absolute"),
            (css.FIXED, b"fixed"),
        ),
        (css.POSITION,),
    ),
    b"float": (
        read.keywords((0, b"none"), (1, b"left right inline-start inline-end")),
        (css.FLOAT,),
    ),
    b"z-index": (read.one(read.layer), (css.Z_INDEX,)),
    b"left inset-inline-start": (read.one(read.offset), (css.LEFT,)),
    b"top inset-block-start": (read.one(read.offset), (css.TOP,)),
    b"right inset-inline-end": (read.one(read.offset), (css.RIGHT,)),
    b"bottom inset-block-end": (read.one(read.offset), (css.BOTTOM,)),
    b"inset": (read.sides, (css.TOP, css.RIGHT, css.BOTTOM, css.LEFT)),
    b"margin": (read.sides, (css.MARGIN_TOP, _IGNORED, _IGNORED, css.MARGIN_LEFT)),
    b"margin-left margin-inline-start -webkit-margin-start": (
        read.one(read.offset),
        (css.MARGIN_LEFT,),
    ),
    b"margin-top margin-block-start": (read.one(read.offset), (css.MARGIN_TOP,)),
    b"width inline-size": (read.one(read.extent), (css.WIDTH,)),
    b"height block-size": (read.one(read.extent), (css.HEIGHT,)),
    b"max-width max-inline-size": (read.one(read.extent), (css.MAX_WIDTH,)),
    b"max-height max-block-size": (read.one(read.extent), (css.MAX_HEIGHT,)),
    b"min-width min-inline-size": (read.one(read.extent), (css.MIN_WIDTH,)),
    b"min-height min-block-size": (read.one(read.extent), (css.MIN_HEIGHT,)),
    b"overflow": (read.overflow, (css.OVERFLOW_X, css.OVERFLOW_Y)),
    b"overflow-x overflow-inline": (read.overflow, (css.OVERFLOW_X,)),
    b"overflow-y overflow-block": (read.overflow, (css.OVERFLOW_Y,)),
    b"contain": (read.containment, (css.CONTAIN,)),
    b"clip": (read.clip, (css.CLIP,)),
    b"clip-path -webkit-clip-path": (read.clip, (css.CLIP_PATH,)),
    b"transform -webkit-transform": (
        read.transform,
        (css.TRANSFORM_SCALE, css.TRANSFORM_X, css.TRANSFORM_Y),
    ),
    b"scale": (read.scale, (css.SCALE,)),
    b"rotate": (read.rotate, (css.ROTATE,)),
    b"translate": (read.translate, (css.TRANSLATE_X, css.TRANSLATE_Y)),
    b"zoom": (read.one(read.share), (css.ZOOM,)),
    b"all": (read.keywords(), tuple(range(css.VARIABLE))),
    b"-html-color": (read.attribute_colour, (css.COLOUR,)),
    b"-html-background": (read.attribute_colour, (css.BACKGROUND,)),
    b"-html-font-size": (read.one(read.drawn_size), (css.FONT_SIZE,)),
    b"-html-x": (read.one(read.drawn_size), (css.MARGIN_LEFT,)),
    b"-html-y": (read.one(read.drawn_size), (css.MARGIN_TOP,)),
    b"-html-size": (read.one(read.font_attribute), (css.FONT_SIZE,)),
}
PROPERTIES = {name: entry for names, entry in _READERS.items() for name in names.split()}


def longhands(values: Values, name: bytes, value: bytes) -> list[tuple[int, int, float]]:
    """What a declaration in lower case sets. Raises ValueError if a browser would ignore it."""
    reader, slots = PROPERTIES[name]
    if value in (b"initial", b"inherit", b"unset", b"revert", b"revert-layer"):
        defaults = dict(read.INITIAL) if value == b"initial" else {}
        if value in (b"initial", b"unset"):
            defaults[css.DISPLAY] = css.ABSOLUTE, css.AS_INLINE
        quantities = [defaults.get(slot, read.UNSET) for slot in slots]
    elif value:
        quantities = reader(values, components(value))
    else:
        raise ValueError(value)
    pairs = zip(slots, quantities, strict=False)
    return [(slot, unit, size) for slot, (unit, size) in pairs if slot != _IGNORED]
