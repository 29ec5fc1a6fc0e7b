from typing import Any, TypeAlias

FINISHED: int
CHARACTERS: int
START_TAG: int
END_TAG: int
COMMENT: int
DOCTYPE: int
CDATA: int
BLOCK: int
VOID: int
RAW: int
SPECIAL: int
SCOPE: int
MARKER: int
FORMATTING: int
CLOSES_P: int
HEADING: int
METADATA: int
UNDISPLAYED: int
CHILDLESS: int
LEAVES_SVG: int
SVG_UNDRAWN: int
TABLE: int
SECTION: int
ROW: int
CELL: int
TABLE_PART: int
PICTURE: int
STYLED: int
TEXT: int
CONDITIONAL: int
FOREIGN: int
HINTED: int
OPEN: int
ACTIVE: int
IMPLIED: int
GENERATES: int
FRAME: int
VISIBILITY: int
FONT_SIZE: int
LINE_HEIGHT: int
LETTER_SPACING: int
WHITE_SPACE: int
INDENT: int
COLOUR: int
FILL: int
SHADOW: int
STROKE: int
BACKGROUND: int
GRADIENT: int
BACKGROUND_CLIP: int
DISPLAY: int
CONTENT_VISIBILITY: int
OPACITY: int
FILTER: int
MASK: int
CONTENT: int
POSITION: int
FLOAT: int
Z_INDEX: int
LEFT: int
TOP: int
RIGHT: int
BOTTOM: int
MARGIN_LEFT: int
MARGIN_TOP: int
WIDTH: int
HEIGHT: int
MAX_WIDTH: int
MAX_HEIGHT: int
MIN_WIDTH: int
MIN_HEIGHT: int
OVERFLOW_X: int
OVERFLOW_Y: int
CONTAIN: int
CLIP: int
CLIP_PATH: int
TRANSFORM_SCALE: int
TRANSFORM_X: int
TRANSFORM_Y: int
SCALE: int
ROTATE: int
TRANSLATE_X: int
TRANSLATE_Y: int
ZOOM: int
VARIABLE: int
SUBSTITUTED: int
ABSOLUTE: int
EM: int
REM: int
PERCENT: int
CURRENT_COLOUR: int
UNSET: int
AS_NONE: int
AS_CONTENTS: int
AS_INLINE: int
AS_INLINE_BLOCK: int
AS_CELL: int
AS_TABLE: int
AS_BLOCK: int
AS_FLEX: int
STATIC: int
RELATIVE: int
OUT_OF_FLOW: int
FIXED: int
SPILLS: int
SCROLLS: int
CLIPS: int
KEEPS_LINES: int
NO_WRAP: int
SEMICOLON: int
OPEN_BRACE: int
CLOSE_BRACE: int
CLOSE_BRACKET: int
COMMA: int
SEPARATOR: int
SPECIFICITY_SHIFT: int
LAYER_SHIFT: int
INLINE_SHIFT: int
IMPORTANT_SHIFT: int
UNLAYERED: int
ITSELF: int
BEFORE: int
AFTER: int
SEEN: int
NOT_CONTENT: int
NOT_RENDERED: int
NOT_DISPLAYED: int
TOO_SMALL: int
CLIPPED: int
OFF_PAGE: int
TRANSPARENT: int
SAME_COLOUR: int
WINDOW_WIDTH: int
WINDOW_HEIGHT: int
MEDIUM: int
charp: TypeAlias = Any
f64p: TypeAlias = Any
u32p: TypeAlias = Any
u64p: TypeAlias = Any
Keyp: TypeAlias = Any

class AttributeRecord: ...

class Attribute:
    name: int
    value: Any
    size: int
    next: Attribute
    def __getitem__(self, at: int) -> Any: ...

class NodeRecord: ...

class Node:
    name: int
    flags: int
    attribute_count: int
    key_count: int
    number: int
    text: Any
    size: int
    attributes: Attribute
    keys: Key
    matches: Match
    parent: Node
    first: Node
    last: Node
    previous: Node
    next: Node
    outer: Node
    inner: Node
    earlier: Node
    later: Node
    def __getitem__(self, at: int) -> Any: ...

class KeyRecord: ...

class Key:
    name: int
    node: Node
    alike: Key
    def __getitem__(self, at: int) -> Any: ...

class MatchRecord: ...

class Match:
    rank: int
    block: int
    target: int
    next: Match
    def __getitem__(self, at: int) -> Any: ...

class CompoundRecord: ...

class Compound:
    first_key: int
    last_key: int
    start: int
    end: int
    combinator: int
    needs_library: bool
    answers: Any
    def __getitem__(self, at: int) -> Any: ...

class BoxRecord: ...

class Box:
    display: int
    white_space: int
    gone: int
    box_hidden: int
    text_hidden: int
    invisible: bool
    has_fill: bool
    backed: bool
    wordless: bool
    font_size: float
    root_size: float
    line_height: float
    letter_spacing: float
    scale: float
    opacity: float
    x: float
    y: float
    indent: float
    line_indent: float
    width: float
    clip_width: float
    clip_height: float
    room: float
    colour: int
    table_colour: int
    fill: int
    shadow: int
    stroke: int
    background: int
    window: Box
    container: Box
    clipper: Box
    def __getitem__(self, at: int) -> Any: ...
