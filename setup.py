"""Compile every module that imports `cython`, and make the table of well-known domains.

The rest of the build is in pyproject.toml.
"""

import compileall
import os
import re
import runpy
import shlex
import shutil
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

TOOLS_MISSING = """
crmpy compiles its inner loops when it is installed, and {} is missing. Install it with:
  Debian, Ubuntu:  sudo apt-get install gcc python3-dev
  Fedora, RHEL:    sudo dnf install gcc python3-devel
  macOS:           xcode-select --install
"""

# For fuzzing: an index out of range raises IndexError instead of touching memory.
CHECKED = bool(os.environ.get("CRMPY_BOUNDS_CHECKS"))
# Fused multiply-add rounds differently, which would part our scores from CRM114's.
FLAGS = ["-O3", "-g0", "-fno-plt", "-ffp-contract=off"]
SHARED_RUNTIME = "crmpy._cython"


class BuildKernels(build_ext):
    def run(self) -> None:
        compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))[0]
        if not shutil.which(compiler):
            raise SystemExit(TOOLS_MISSING.format(f"a C compiler ({compiler})"))
        if not Path(sysconfig.get_path("include"), "Python.h").exists():
            raise SystemExit(TOOLS_MISSING.format("the header Python.h"))
        self.parallel = os.cpu_count()
        super().run()
        folder = "." if self.inplace or self.editable_mode else self.build_lib
        runpy.run_path("scripts/well_known_domains.py")["write_table"](Path(folder))
        if self.inplace or self.editable_mode:
            # As pip does for a wheel: a delivery may have no right to write byte code.
            compileall.compile_dir("crmpy", quiet=1)


kernels = [
    Extension(".".join(path.with_suffix("").parts), [str(path)], extra_compile_args=FLAGS)
    for path in sorted(Path("crmpy").rglob("*.py"))
    if re.search(r"^(import|from) cython\b", path.read_text(encoding="utf-8"), re.MULTILINE)
]
runtime = Extension(SHARED_RUNTIME, ["crmpy/_cython.c"], extra_compile_args=FLAGS)

setup(
    cmdclass={"build_ext": BuildKernels},
    ext_modules=cythonize(
        [*kernels, runtime],
        build_dir="build/checked" if CHECKED else "build/cython",
        shared_utility_qualified_name=SHARED_RUNTIME,
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "binding": False,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
)
