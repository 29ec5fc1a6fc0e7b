import pytest

from tests.servers import Redis


@pytest.fixture
def start_redis(tmp_path):
    started = []

    def start(*lines, **options):
        started.append(Redis(tmp_path / f"redis{len(started)}", *lines, **options))
        return started[-1]

    yield start
    for server in started:
        server.kill()


@pytest.fixture
def redis(start_redis):
    return start_redis()
