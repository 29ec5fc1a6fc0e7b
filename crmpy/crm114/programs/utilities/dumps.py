"""A CSS file as lines of decimal numbers, one for each bucket, and back again.

The lines are cssutil's `key;hash;value`, or osbf-util's `hash;key;value` with the header as
leading lines. A file with a header of ours has that as the first line.
"""

import codecs
import errno
import os
from array import array
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from crmpy.crm114.programs.css_reading import read_image
from crmpy.crm114.programs.css_writing import locking
from crmpy.crm114.programs.utilities.tables import open_table, recipe_of
from crmpy.database import replace_file
from crmpy.engines.classic.stores import css, is_crm114_format, osbf
from crmpy.engines.classic.stores.css_faults import fault
from crmpy.engines.classic.stores.store import HEADER_BYTES, MAGIC
from crmpy.errors import DatabaseError, InputError
from crmpy.settings import Recipe
from crmpy.settings.recipe import MOST_BUCKETS

OSBF_FIRST_LINE = b"5;0;170"
LONGEST_LINE = 200  # Well over three 64-bit numbers, and over our header.
LINES_AT_ONCE = 1 << 14  # Under a megabyte of text.


def _layout(recipe: Recipe) -> tuple[str, int]:
    """The type code of a word, and how many make a line."""
    if recipe.classifier == "osbf":
        return "Q", osbf.bucket_bytes(recipe) // 8
    return "I", css.bucket_bytes(recipe) // 4


def _swap_hash_and_key(words: "array[int]", recipe: Recipe) -> None:
    if _layout(recipe) == ("I", 3):
        words[0::3], words[1::3] = words[1::3], words[0::3]


def dump(path: str) -> Iterator[bytes]:
    image = read_image(path)
    recipe, _ = open_table(path, image)
    start = 0 if is_crm114_format(recipe) else HEADER_BYTES
    yield bytes(image[:start]).rstrip(b"\0")
    code, columns = _layout(recipe)
    line = b";".join([b"%d"] * columns) + b"\n"
    step = LINES_AT_ONCE * columns * array(code).itemsize
    for at in range(start, len(image), step):
        words = array(code, bytes(image[at : at + step]))
        _swap_hash_and_key(words, recipe)
        yield line * (len(words) // columns) % tuple(words)


def restore(path: str, source: BinaryIO, source_name: str) -> None:
    """Make a new file from a dump."""
    try:
        image = _parse(source, source_name)
        if problem := fault(recipe_of(source_name, image), source_name, image):
            raise DatabaseError(problem)
    except DatabaseError as error:
        raise InputError(str(error)) from None
    with locking([path]):
        if os.path.lexists(path):
            raise FileExistsError(
                errno.EEXIST, "exists already, and restore never overwrites", path
            )
        replace_file(path, image)


def _lines(source: BinaryIO, name: str) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(iter(lambda: source.readline(LONGEST_LINE), b""), 1):
        if len(line) == LONGEST_LINE or number > 2 * MOST_BUCKETS:
            raise InputError(f"{name}, line {number}: too long for a dump of a CSS file")
        if line := line.removeprefix(codecs.BOM_UTF8).strip():
            yield number, line


def _parse(source: BinaryIO, name: str) -> bytes:
    lines = _lines(source, name)
    if not (first := next(lines, None)):
        raise InputError(f"{name}: the dump is empty")
    header = b""
    if first[1].startswith(MAGIC):
        header = (first[1] + b"\n").ljust(HEADER_BYTES, b"\0")
        recipe = recipe_of(name, header)
    else:
        recipe = Recipe("osbf" if first[1] == OSBF_FIRST_LINE else "markovian")
        lines = chain([first], lines)
    code, columns = _layout(recipe)
    words = array(code)
    for number, line in lines:
        try:
            fields = line.split(b";")
            if len(fields) != columns:
                raise ValueError
            words.extend(map(int, fields))
        except (ValueError, OverflowError):
            raise InputError(
                f"{name}, line {number}: expected {columns} unsigned {8 * words.itemsize}-bit "
                "numbers with semicolons between them"
            ) from None
    _swap_hash_and_key(words, recipe)
    return header + words.tobytes()
