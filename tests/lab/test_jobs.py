import os
import signal

import pytest

from crmpy.cli.progress import track
from crmpy.errors import CrmpyError, InputError
from crmpy.lab.jobs import run_jobs


def test_closures_run_in_other_processes_and_keep_their_keys():
    results = run_jobs({n: lambda n=n: (n * n, os.getpid()) for n in (3, 1, 2)}, "Squaring", track)
    assert [(n, square) for n, (square, _) in results.items()] == [(3, 9), (1, 1), (2, 4)]
    assert os.getpid() not in {pid for _, pid in results.values()}


def test_a_jobs_error_reaches_the_caller():
    def fail():
        raise InputError("bad mail")

    with pytest.raises(InputError, match="bad mail"):
        run_jobs({"fine": int, "failing": fail}, "Working", track)


def test_a_worker_that_dies_is_an_error_and_not_a_hang():
    with pytest.raises(CrmpyError, match="a worker was killed"):
        run_jobs({"dying": lambda: signal.raise_signal(signal.SIGKILL)}, "Working", track)
