"""What tests of every kind share."""

import os
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def unavailable(reason):
    """Skip for a user, fail in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """The path of an outside program that the test needs."""
    return shutil.which(name) or unavailable(f"{name} is not installed")


def crmpy(*arguments, stdin=b"", code=0, **options):
    """Run the installed command, and check its exit code unless `code` is None."""
    command = ["crmpy", *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, **options)
    assert b"Traceback" not in result.stderr, result.stderr.decode()
    assert code in (None, result.returncode), (result.returncode, result.stderr)
    return result


NOBODY = 65534


def _call_as_nobody(function, arguments):
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
    try:
        return function(*arguments)
    except Exception as error:
        return str(error)


def as_nobody(function, *arguments):
    """The function's result, or its error's text, in an account that owns nothing."""
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(_call_as_nobody, function, arguments).result()
