"""python -m tests.fuzz TARGET [libFuzzer's flags]. `scripts/fuzz` sets up the build for it."""

import os
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["crmpy"]):
    from tests import fuzz_targets


def abort(failure):
    """A failed bounds check in a function that cannot raise ends up here."""
    sys.__unraisablehook__(failure)
    os.abort()


sys.unraisablehook = abort
target = next(one for one in fuzz_targets.TARGETS if one.__name__ == sys.argv[1])
inputs = Path("inputs", sys.argv[1])
inputs.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(fuzz_targets.TARGETS[target]):
    (inputs / f"seed-{number}").write_bytes(seed)
atheris.Setup([sys.argv[0], str(inputs), *sys.argv[2:]], target)
atheris.Fuzz()
