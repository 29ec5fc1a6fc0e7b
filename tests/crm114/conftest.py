import pytest

from tests.crm114.homes import OWN_SETTINGS, Home


@pytest.fixture
def make_home(tmp_path):
    def make(files=(), trained=True, **settings):
        return Home(tmp_path / ".crm114").fill(OWN_SETTINGS | settings, files, trained=trained)

    return make


@pytest.fixture
def home(make_home):
    return make_home()
