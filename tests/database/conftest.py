import subprocess

import pytest

from tests.support import unavailable


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]).returncode:
        unavailable("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)
