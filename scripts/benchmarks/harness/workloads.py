"""The kinds of mail that are timed. No database here is trained on any of it."""

import base64
import os
import random
from collections.abc import Callable, Sequence
from pathlib import Path

from crmpy.lab.corpus import Labelled

KINDS = {
    "small": "1 KB mail",
    "typical": "typical mail",
    "modern": "modern spam",
    "unfamiliar": "unfamiliar mail",
    "huge": "5 MB mail",
}
_SMALL = 1024
_HUGE = 5_000_000


class Workload:
    """Messages, also as the files `paths`, which are all of `folder` and listed in `listing`."""

    def __init__(self, folder: Path, distinct: Sequence[bytes], count: int) -> None:
        self.folder = folder
        self.paths = [folder / f"{number:06}.eml" for number in range(count)]
        self.messages = [distinct[number % len(distinct)] for number in range(count)]
        for number, path in enumerate(self.paths):
            if number < len(distinct):
                path.write_bytes(distinct[number])
            else:
                os.link(self.paths[number % len(distinct)], path)
        self.listing = folder.with_suffix(".list")
        self.listing.write_text("".join(f"{path}\n" for path in self.paths))

    def __len__(self) -> int:
        return len(self.paths)

    def median(self) -> Path:
        """The file of median size."""
        return sorted(self.paths, key=os.path.getsize)[len(self) // 2]


def distinct_messages(
    kind: str, unseen: Sequence[Labelled], corpus: Callable[[str], Path]
) -> list[bytes]:
    typical = [item.message for item in unseen]
    if kind == "typical":
        return typical
    if kind == "small":
        return [_cut_down(message) for message in typical]
    if kind == "huge":
        return [_with_attachment(message, seed) for seed, message in enumerate(typical[:8])]
    folder = corpus({"modern": "modern-spam", "unfamiliar": "enron3"}[kind]) / "data"
    return [path.read_bytes() for path in sorted(folder.iterdir())]


def _authors_fields(message: bytes) -> bytes:
    names = (b"From:", b"To:", b"Subject:", b"Date:", b"Message-Id:", b"Message-ID:")
    lines = message.partition(b"\n\n")[0].split(b"\n")
    return b"".join(line + b"\n" for line in lines if line.startswith(names))


def _cut_down(message: bytes) -> bytes:
    return (_authors_fields(message) + b"\n" + message.partition(b"\n\n")[2])[: _SMALL - 1] + b"\n"


def _with_attachment(message: bytes, seed: int) -> bytes:
    return (
        _authors_fields(message)
        + b'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="=_part"\n\n'
        + b"--=_part\nContent-Type: text/plain\n\n"
        + message.partition(b"\n\n")[2]
        + b'\n--=_part\nContent-Type: application/pdf; name="scan.pdf"\n'
        + b"Content-Transfer-Encoding: base64\n\n"
        + base64.encodebytes(random.Random(seed).randbytes(_HUGE * 57 // 77))
        + b"--=_part--\n"
    )
