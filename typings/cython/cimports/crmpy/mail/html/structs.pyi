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
DOUBTFUL: int
FRAME: int
charp: TypeAlias = Any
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
    key_count: int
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
    repeated: Node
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
