"""A report: one self-contained HTML page, with results.json and CSV files beside it.

Every string given here is text, never markup, so phrases from mail need no care from the caller.
"""

import csv
import io
import json
import math
import os
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crmpy import __version__
from crmpy.database import replace_file
from crmpy.errors import missing_extra, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Rows = Iterable[Sequence[object]]

RESULTS_VERSION = 1
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_PLOT_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "crmpy",
}
_TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
<main>
<h1>{title}</h1>
{body}
<footer>Made by crmpy {version}. The figures are in results.json.</footer>
</main>
</html>
"""


class Page:
    """Add to it from top to bottom, then `write`. Findings always stand first."""

    def __init__(self, title: str) -> None:
        try:
            import matplotlib
        except ImportError:
            raise missing_extra("report") from None
        self._style_context = matplotlib.rc_context
        self.title = title
        self.findings: list[tuple[str, str]] = []
        self._parts: list[str] = []
        self._files: dict[str, bytes] = {}

    def finding(self, headline: str, detail: str) -> None:
        """A conclusion, for the top of the page and for the terminal."""
        self.findings.append((headline, detail))

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(f"<h{level}>{_text(text)}</h{level}>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{_text(text)}</p>")

    def table(self, header: Sequence[str], rows: Rows, labels: int = 1) -> None:
        """The first `labels` columns are set left and the rest right. See `cell_text`."""

        def row(tag: str, cells: Sequence[object]) -> str:
            return "".join(
                f"<{tag}{' class=label' * (column < labels)}>{_text(cell_text(cell))}</{tag}>"
                for column, cell in enumerate(cells)
            )

        body = "\n".join(f"<tr>{row('td', cells)}</tr>" for cells in rows)
        self._parts.append(
            f"<div class=scroll><table><thead><tr>{row('th', header)}</tr></thead>\n"
            f"<tbody>{body}</tbody></table></div>"
        )

    @contextmanager
    def plot(self, caption: str, height: float = 3.4, name: str = "") -> Iterator["Figure"]:
        """A matplotlib figure to draw on. With a name, it is also saved as NAME.svg."""
        from matplotlib.figure import Figure

        drawing = io.BytesIO()
        with self._style_context(_PLOT_STYLE):
            figure = Figure(figsize=(9, height), layout="constrained")
            yield figure
            figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
        if name:
            self._files[f"{name}.svg"] = drawing.getvalue()
        source = "data:image/svg+xml;base64," + b64encode(drawing.getvalue()).decode()
        self._parts.append(
            f'<figure><img src="{source}" alt="{_text(caption)}">'
            f"<figcaption>{_text(caption)}</figcaption></figure>"
        )

    def csv(self, name: str, header: Sequence[str], rows: Rows) -> None:
        """A table to be saved as NAME.csv, in which no text can run as a formula."""
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(
            [_safe_for_spreadsheets(plain(cell)) for cell in row] for row in (header, *rows)
        )
        self._files[f"{name}.csv"] = text.getvalue().encode()

    def html(self) -> str:
        findings = [
            f"<section class=finding><b>{_text(headline)}</b><p>{_text(detail)}</p></section>"
            for headline, detail in self.findings
        ]
        return _TEMPLATE.format(
            title=_text(self.title),
            style=files(__package__).joinpath("page.css").read_text(encoding="utf-8"),
            body="\n".join(findings + self._parts),
            version=__version__,
        )

    def write(self, folder: str | os.PathLike[str], results: Mapping[str, object]) -> Path:
        """Save everything, privately since it may quote mail. Returns the page's path."""
        make_folder(folder)
        saved = {
            **self._files,
            "results.json": results_json(results).encode(),
            "index.html": self.html().encode(),
        }
        for name, data in saved.items():
            replace_file(os.path.join(folder, name), data)
        return Path(folder, "index.html")


def make_folder(folder: str | os.PathLike[str]) -> None:
    os.makedirs(folder, mode=0o700, exist_ok=True)


def results_json(results: Mapping[str, object]) -> str:
    return json.dumps(plain({"version": RESULTS_VERSION, **results}), indent=1) + "\n"


def plain(value: Any) -> Any:
    """`value` in JSON's types: named tuples as objects, arrays as lists, NaN as null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def cell_text(cell: object) -> str:
    """Whole numbers get separators, reals about three figures, and None a dash."""
    if isinstance(cell, int | np.integer):
        return f"{cell:,}"
    if isinstance(cell, float | np.floating):
        return f"{cell:,.0f}" if abs(float(cell)) >= 100 else f"{cell:.3g}"
    return "\N{EN DASH}" if cell is None else str(cell)


def _text(text: str) -> str:
    return escape(printable(text))


def _safe_for_spreadsheets(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    # Spreadsheets set to split at semicolons would start a new cell there.
    text = text.replace(";", ";'")
    return "'" + text if text.lstrip().startswith(tuple("=+-@")) else text
