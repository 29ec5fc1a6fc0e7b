"""The statistics of one CSS file, laid out as cssutil and osbf-util print them."""

import numpy as np
from numpy.typing import NDArray

from crmpy.crm114.programs.css_reading import read_image
from crmpy.crm114.programs.utilities.tables import open_table
from crmpy.engines.classic.stores import is_crm114_format, osbf
from crmpy.engines.classic.stores.css import DOCUMENTS_MARK, TOTAL_MARK, Table

HISTOGRAM_BINS = 4096  # As in cssutil.
# A label, its figure, and how many spaces the original prints after it.
Row = tuple[str, int | float | str, int]
Words = NDArray[np.uint32 | np.uint64]


def report(path: str, histogram: bool) -> str:
    recipe, table = open_table(path, read_image(path))
    buckets = np.array(table.buckets).reshape(table.size, table.stride)
    if isinstance(table, osbf.OsbfTable):
        values = buckets[:, -1]
        rows = _osbf_rows(table, values)
    elif recipe.classifier == "winnow":
        values = buckets[:0, -1]
        rows = _winnow_rows(buckets[:, -1].view(np.float32))
    else:
        if is_crm114_format(recipe):
            _start_counters(table, buckets)
        values = buckets[1:, -1]
        counters = buckets.ravel() if is_crm114_format(recipe) else table.cells
        counts = int(counters[table.documents_at + 2]), int(counters[table.total_at + 2])
        rows = _count_rows(table.size, buckets[1:, -2] != 0, values, *counts)
    if not is_crm114_format(recipe):
        rows.insert(0, ("Made for", f"{recipe}{', numeric' * recipe.numeric}", 0))
    lines = ["", f" Sparse spectra file {path} statistics: ", ""]
    for label, figure, spaces in rows:
        shown = f"{figure:.2f}" if isinstance(figure, float) else figure
        lines.append(f" {label:33}: {shown:>12}{' ' * spaces}")
    lines.append("")
    if histogram:
        bins = zip(*np.unique(values[values < HISTOGRAM_BINS], return_counts=True), strict=True)
        lines += [f" bin value {value:8} found {times:9} times" for value, times in bins]
    return "\n".join(lines) + "\n"


def _start_counters(table: Table, copy: Words) -> None:
    """cssutil writes absent counters into the file before it reports. We use a copy."""
    for at, mark in (table.documents_at, DOCUMENTS_MARK), (table.total_at, TOTAL_MARK):
        if not copy[at // 3, :2].any():
            copy[at // 3] = mark, 0, 1


def _runs(used: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The lengths of the runs of buckets in use, but for one that reaches the last slot."""
    edges = np.flatnonzero(np.diff(used, prepend=False))
    return edges[1::2] - edges[: len(edges) // 2 * 2 : 2]


def _ratio(total: int | np.integer, count: int | np.integer) -> float:
    return int(total) / max(int(count), 1)


def _count_rows(
    size: int, used: NDArray[np.bool_], values: Words, documents: int, features: int
) -> list[Row]:
    counts, runs = values[used], _runs(used)
    return [
        ("Total available buckets", size, 1),
        ("Total buckets in use", len(counts), 2),
        ("Total in-use zero-count buckets", int((counts == 0).sum()), 2),
        ("Total buckets with value >= max", int((counts >= 10**9).sum()), 2),
        ("Total hashed datums in file", int(counts.sum()), 0),
        ("Documents learned", documents, 2),
        ("Features learned", features, 2),
        ("Average datums per bucket", _ratio(counts.sum(), len(counts)), 0),
        ("Maximum length of overflow chain", int(runs.max(initial=0)), 2),
        ("Average length of overflow chain", _ratio(runs.sum(), len(runs)), 1),
        ("Average packing density", len(counts) / size, 0),
    ]


def _osbf_rows(table: osbf.OsbfTable, values: Words) -> list[Row]:
    counts, runs = values[values != 0], _runs(values != 0)
    return [
        ("CSS file version", "OSBF-Bayes", 0),
        ("Header size (bytes)", osbf.HEADER_BYTES, 0),
        ("Bucket size (bytes)", 8 * table.stride, 0),
        ("Total available buckets", table.size, 0),
        ("Total buckets in use", len(counts), 0),
        ("Number of trainings", table.documents(), 0),
        ("Total buckets with value >= max", int((counts >= 0xFFFF).sum()), 0),
        ("Total hashed datums in file", int(counts.sum()), 0),
        ("Average datums per bucket", _ratio(counts.sum(), len(counts)), 0),
        ("Number of chains", len(runs), 0),
        ("Maximum length of overflow chain", int(runs.max(initial=0)), 0),
        ("Average length of overflow chain", _ratio(runs.sum(), len(runs)), 0),
        ("Average packing density", len(counts) / table.size, 0),
    ]


def _winnow_rows(weights: NDArray[np.float32]) -> list[Row]:
    used = weights != 0
    runs = _runs(used)
    return [
        ("Total available buckets", len(weights), 0),
        ("Total buckets in use", int(used.sum()), 0),
        ("Winnow weights above 1", int((weights > 1).sum()), 0),
        ("Winnow weights below 1", int((weights[used] < 1).sum()), 0),
        ("Maximum length of overflow chain", int(runs.max(initial=0)), 0),
        ("Average length of overflow chain", _ratio(runs.sum(), len(runs)), 0),
        ("Average packing density", _ratio(used.sum(), len(weights)), 0),
    ]
