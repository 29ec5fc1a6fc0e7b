"""Finding the public corpora, for the benchmarks and the tests. See corpora/README.md."""

import os
import tarfile
from pathlib import Path

from crmpy.errors import UnavailableError

_DEFAULT_SOURCE = Path(__file__).resolve().parents[4] / "shared" / "corpora"


def corpus_folder(name: str, scratch: Path) -> Path:
    """Its folder in $CRMPY_CORPORA, or else its archive there, unpacked once into `scratch`."""
    source = Path(os.environ.get("CRMPY_CORPORA", _DEFAULT_SOURCE))
    if (source / name).is_dir():
        return (source / name).resolve()
    if not (scratch / name).is_dir():
        archive = source / ("lists.tar.xz" if name.startswith("list-") else f"{name}.tar.xz")
        if not archive.exists():
            raise UnavailableError(f"{name} is not in $CRMPY_CORPORA: see corpora/README.md")
        with tarfile.open(archive) as packed:
            packed.extractall(scratch, filter="data")
    return scratch / name
