"""Results as Markdown tables."""

from collections.abc import Iterable, Mapping, Sequence

from benchmarks.harness.stopwatch import Timing
from crmpy.lab.page import cell_text

US = "crmpy"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{cell_text(seconds)} s"
    return f"{cell_text(seconds * 1e3)} ms" if seconds >= 1e-3 else f"{cell_text(seconds * 1e6)} µs"


def memory(timing: Timing) -> str | None:
    return None if timing.megabytes is None else f"{timing.megabytes:.0f} MB"


def outcome(met: bool) -> str:
    return "met" if met else "**short**"


def against(ratio: float | None, target: float | None) -> tuple[str | None, str | None]:
    """The cells for a ratio and its target."""
    shown = None if ratio is None else f"{ratio:.2f}x"
    if target is None:
        return shown, None
    return shown, f"{target:g}x: {'not measured' if ratio is None else outcome(ratio >= target)}"


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], note: str = ""
) -> None:
    lines = [header, ["---"] * len(header), *([cell_text(cell) for cell in row] for row in rows)]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    print(*filter(None, [f"### {title}", note, table]), sep="\n\n", end="\n\n", flush=True)


class Comparison:
    """A table of jobs, each against its fastest peer. A ratio above 1 means that we are faster."""

    HEADER = ("Job", US, "Memory", "Fastest peer", "Its time", "Its memory", "Ratio", "Target")

    def __init__(self, title: str, note: str = "", extra_columns: Sequence[str] = ()) -> None:
        self._title = title
        self._note = note
        self._header = (*self.HEADER, *extra_columns)
        self._rows: list[Sequence[object]] = []

    def add(
        self, job: str, timings: Mapping[str, Timing], target: float | None, *extra: object
    ) -> None:
        """`timings` has ours under "crmpy", and each peer's under its name."""
        ours = timings[US]
        peers = [(timing, name) for name, timing in timings.items() if name != US]
        rival: Sequence[object] = ("not installed" if target else None, None, None)
        ratio = None
        if peers:
            best, name = min(peers, key=lambda peer: peer[0].seconds)
            rival, ratio = (name, duration(best.seconds), memory(best)), best.seconds / ours.seconds
        self._rows.append(
            (job, duration(ours.seconds), memory(ours), *rival, *against(ratio, target), *extra)
        )

    def print(self) -> None:
        print_table(self._title, self._header, self._rows, self._note)
