"""Whole CSS files, whatever their classifier: recognising, merging and comparing them."""

import os

from crmpy.crm114.programs.css_reading import read_image
from crmpy.crm114.programs.css_writing import locking
from crmpy.database import replace_file
from crmpy.engines.classic.stores import css_pairs, is_crm114_format
from crmpy.engines.classic.stores.css import DOCUMENTS_MARK, TOTAL_MARK, Table
from crmpy.engines.classic.stores.osbf import OsbfTable
from crmpy.engines.classic.stores.store import (
    Image,
    blank_image,
    has_osbf_header,
    header_words,
    open_store,
)
from crmpy.errors import DatabaseError, InputError, SettingsError
from crmpy.settings import Recipe

MERGED_BUCKETS = 1_048_577  # As cssmerge makes a new target.


def recipe_of(name: str, image: Image) -> Recipe:
    """What a file holds. CRM114's OSB files look like its Markovian ones, and count as such."""
    if words := header_words(name, image):
        classifier, scheme, token_hash, store, numeric, _ = words
        try:
            return Recipe(classifier, scheme, token_hash, store, numeric=numeric == "numeric")
        except SettingsError as error:
            raise DatabaseError(f"{name}: its header is damaged: {error}") from None
    if has_osbf_header(image):
        return Recipe("osbf")
    weighted = not _opens_as("markovian", image) and _opens_as("winnow", image)
    return Recipe("winnow" if weighted else "markovian")


def _opens_as(classifier: str, image: Image) -> bool:
    try:
        open_store(Recipe(classifier), "", image)
    except DatabaseError:
        return False
    return True


def open_table(name: str, image: Image) -> tuple[Recipe, Table | OsbfTable]:
    recipe = recipe_of(name, image)
    table = open_store(recipe, name, image)
    if not isinstance(table, Table | OsbfTable):
        raise DatabaseError(f"{name}: its store is {recipe.store}, which has no buckets")
    return recipe, table


def _open_counts(name: str, image: Image, like: Recipe | None = None) -> tuple[Recipe, Table]:
    recipe, table = open_table(name, image)
    if not isinstance(table, Table) or recipe.classifier == "winnow":
        raise DatabaseError(f"{name}: this is for osb and markovian files, not {recipe.classifier}")
    if like:
        open_store(like, name, image)
    return recipe, table


def merge(target_path: str, source_path: str, buckets: int = 0) -> str:
    """Add the source's counts to the target's, and say so. A new target has `buckets`."""
    with locking([target_path]):
        recipe, source = _open_counts(source_path, read_image(source_path))
        if new := not os.path.lexists(target_path):
            image = blank_image(recipe.replace(buckets=buckets or MERGED_BUCKETS))
        elif os.path.samefile(target_path, source_path):
            raise InputError(f"{target_path} and {source_path} are the same file")
        else:
            image = bytearray(read_image(target_path))
        _, target = _open_counts(target_path, image, recipe)
        for at, mark in (target.documents_at, DOCUMENTS_MARK), (target.total_at, TOTAL_MARK):
            if new or not is_crm114_format(recipe):
                target.cells[at] = mark
            if not is_crm114_format(recipe):
                target.cells[at + 2] = (target.cells[at + 2] + source.cells[at + 2]) % 2**32
        css_pairs.merge(target, source)
        replace_file(target_path, image)
    made = "the new file " * new
    return f"Added the counts of {source_path} to {made}{target_path} ({target.size:,} buckets)."


def differences(first_path: str, second_path: str) -> str:
    """cssdiff's report. Its last three figures are as it meant them: it lets them wrap below 0."""
    recipe, first = _open_counts(first_path, read_image(first_path))
    _, second = _open_counts(second_path, read_image(second_path), recipe)
    (total1, shared1, apart1), (total2, shared2, apart2) = (
        css_pairs.compare(first, second),
        css_pairs.compare(second, first),
    )
    pairs = (
        {"File 1 total features": total1, "File 2 total features": total2},
        {
            "Similarities between files": (shared1 + shared2) // 2,
            "Differences between files": (apart1 + apart2) // 2,
        },
        {"File 1 dominates file 2": total1 - shared1, "File 2 dominates file 1": total2 - shared2},
    )
    lines = [
        f"Sparse spectra file {file.name} has {file.size} bins total" for file in (first, second)
    ]
    for pair in pairs:
        lines += ["", *(f" {label:33}: {number:12}" for label, number in pair.items())]
    return "\n".join(lines) + "\n"
