r"""A reader of Mork, the format of Thunderbird's folder summaries (NAME.msf).

    < <(a=c)> (83=message-id)>      names of columns and scopes, by id
    <(8A=1@example.org)>            values, by id
    {1:^80 [4(^83^8A)(^88=81)] -5}  table 1 of scope 80 gains row 4, and loses row 5
    [-4:^80(^88=80)]                row 4 gets these cells, and with the minus loses its others
    @$${7{@ ... @$$}7}@             a transaction, which holds more of the above

The file is a log: later changes overrule earlier ones.
"""

import re
from collections.abc import Collection, Iterator
from itertools import takewhile

Row = dict[bytes, bytes]
# A scope's name, and an id within it.
_Key = tuple[bytes, bytes]

_TOKEN = re.compile(rb"\((?:[^)\\]++|\\.)*+\)?|//[^\r\n]*+|[\w:^]++|[-!<>{}\[\]]", re.S)
_CELL = re.compile(rb"\(\s*+(\^?)([^\s=^]*+)\s*+([=^]?)(.*)\)", re.S)
# Any number of cells may refer to one value, so its length is bounded.
_LONGEST_VALUE = 1024
_ESCAPE = re.compile(rb"\\(?:\r\n?|\n)|\\(.)|\$([0-9A-Fa-f]{2})", re.S)


def read_table(data: bytes, scope: bytes, number: int, columns: Collection[bytes]) -> list[Row]:
    """The rows of one table, with only these columns. Damage loses rows, and raises nothing."""
    reader = _Reader(columns)
    for text in _committed(data):
        reader.read(match[0] for match in _TOKEN.finditer(text))
    return [reader.rows.get(key, {}) for key in reader.tables.get((scope, b"%X" % number), ())]


def _committed(data: bytes) -> Iterator[bytes]:
    start, *transactions = data.split(b"@$${")
    yield start
    for transaction in transactions:
        changes, _, end = transaction.partition(b"{@")[2].partition(b"@$$}")
        # One that was abandoned ends in tildes.
        if end and not end.startswith(b"~"):
            yield changes
        yield end.partition(b"}@")[2]


def _unescaped(value: bytes) -> bytes:
    return _ESCAPE.sub(lambda it: bytes([int(it[2], 16)]) if it[2] else it[1] or b"", value)


class _Reader:
    """Each method takes the tokens that follow its opening bracket, up to the closing one."""

    def __init__(self, columns: Collection[bytes]) -> None:
        self.rows: dict[_Key, Row] = {}
        # Each is an ordered set of rows.
        self.tables: dict[_Key, dict[_Key, None]] = {}
        self._columns = columns
        self._names: dict[bytes, bytes] = {}
        self._values: dict[bytes, bytes] = {}

    def read(self, tokens: Iterator[bytes]) -> None:
        for token in tokens:
            if token == b"<":
                self._dictionary(tokens)
            elif token == b"{":
                self._table(tokens)
            elif token == b"[":
                self._row(tokens, b"")

    def _dictionary(self, tokens: Iterator[bytes]) -> None:
        entries = self._values
        for token in _until(b">", tokens):
            if token == b"<":
                entries = self._names if b"(a=c)" in list(_until(b">", tokens)) else entries
            elif cell := _CELL.match(token):
                entries[cell[2]] = cell[4]

    def _opening(self, tokens: Iterator[bytes], default_scope: bytes) -> tuple[_Key, bool]:
        """A table's or row's key, and whether it is to be emptied first."""
        first = next(tokens, b"")
        is_emptied = first == b"-"
        return self._key(next(tokens, b"") if is_emptied else first, default_scope), is_emptied

    def _key(self, token: bytes, default_scope: bytes) -> _Key:
        number, _, scope = token.partition(b":")
        return self._names.get(scope[1:], scope) if scope else default_scope, number.upper()

    def _table(self, tokens: Iterator[bytes]) -> None:
        key, is_emptied = self._opening(tokens, b"")
        members = self.tables[key] = {} if is_emptied else self.tables.get(key, {})
        previous = b""
        for token in _until(b"}", tokens):
            if token == b"{":
                list(_until(b"}", tokens))
            # After "!" comes a row's new position.
            elif token == b"[" or (token[:1].isalnum() and previous != b"!"):
                row = self._row(tokens, key[0]) if token == b"[" else self._key(token, key[0])
                if previous == b"-":
                    members.pop(row, None)
                else:
                    members[row] = None
            previous = token

    def _row(self, tokens: Iterator[bytes], default_scope: bytes) -> _Key:
        key, is_emptied = self._opening(tokens, default_scope)
        row = self.rows[key] = {} if is_emptied else self.rows.get(key, {})
        for token in _until(b"]", tokens):
            if cell := _CELL.match(token):
                column = self._names.get(cell[2], b"") if cell[1] else cell[2]
                if column in self._columns:
                    value = self._values.get(cell[4], b"") if cell[3] == b"^" else cell[4]
                    row[column] = _unescaped(value[:_LONGEST_VALUE])
        return key


def _until(closing: bytes, tokens: Iterator[bytes]) -> Iterator[bytes]:
    return takewhile(closing.__ne__, tokens)
