"""The command line of scripts/bench."""

import argparse
import compileall
import os
import pkgutil
import platform
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from types import ModuleType

import benchmarks
import crmpy
from benchmarks.harness.bench import Bench
from crmpy.errors import CrmpyError, describe


def _sections() -> dict[str, ModuleType]:
    names = [found.name for found in pkgutil.iter_modules(benchmarks.__path__) if not found.ispkg]
    return {name: import_module(f"benchmarks.{name}") for name in names}


def _summary(section: ModuleType) -> str:
    return (section.__doc__ or "").partition("\n")[0]


def _parse(sections: dict[str, ModuleType]) -> argparse.Namespace:
    listed = "\n".join(f"  {name:<16}{_summary(section)}" for name, section in sections.items())
    slow = [name for name, section in sections.items() if getattr(section, "SLOW", False)]
    parser = argparse.ArgumentParser(
        description="Run crmpy beside its peers, on the corpora in $CRMPY_CORPORA.",
        epilog=f"sections:\n{listed}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="SECTION", help="default: all but the slow")
    parser.add_argument("--all", action="store_true", help=f"the slow too: {', '.join(slow)}")
    parser.add_argument("--quick", action="store_true", help="on too little mail to mean anything")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep the peers' accuracy here")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in sections]:
        parser.error(f"no section {unknown[0]!r}: choose from {', '.join(sections)}")
    options.names = options.names or [name for name in sections if options.all or name not in slow]
    return options


def main() -> None:
    sections = _sections()
    options = _parse(sections)
    # The commands that are timed are the ones installed beside this Python.
    os.environ["PATH"] = os.pathsep.join(
        [str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"]
    )
    # As pip does on installing; a checkout may have no bytecode, and would compile at each start.
    compileall.compile_dir(Path(crmpy.__file__).parent, quiet=1)
    print(
        f"crmpy {crmpy.__version__}, Python {platform.python_version()}, {platform.machine()}, "
        f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start. Times are the best "
        "of their rounds. A ratio above 1 is in crmpy's favour.\n"
    )
    failed = False
    with tempfile.TemporaryDirectory(prefix="crmpy-bench-") as scratch:
        bench = Bench(Path(scratch), options.cache, options.quick)
        for name in options.names:
            print(f"## {_summary(sections[name]).removesuffix('.')}\n", flush=True)
            start = time.perf_counter()
            try:
                sections[name].run(bench)
            except (CrmpyError, OSError) as error:
                failed = True
                print(f"This section failed: {describe(error)}\n")
            print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    if bench.missing:
        print(f"Not installed, and so not compared: {', '.join(sorted(bench.missing))}.")
    sys.exit(failed)
