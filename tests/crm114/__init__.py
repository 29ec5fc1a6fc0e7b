import pytest

pytest.register_assert_rewrite("tests.crm114.homes")
