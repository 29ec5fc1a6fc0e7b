import os

import pytest

from crmpy.mail import well_known
from crmpy.mail.well_known import is_well_known, is_well_known_link


def test_the_table_is_small_and_of_this_version():
    assert os.path.getsize(well_known.PATH) < 4_000_000
    with open(well_known.PATH, "rb") as file:
        assert memoryview(file.read(4)).cast("I")[0] == well_known.VERSION


@pytest.mark.parametrize("domain", [b"amazon.com", b"bbc.co.uk", b"dhl.de", b"rakuten.co.jp"])
def test_much_visited_sites_are_well_known(domain):
    assert is_well_known(domain)
    assert is_well_known_link(b"www." + domain, domain)


def test_no_made_up_name_is_well_known():
    assert not any(is_well_known(b"zq%dxv.com" % number) for number in range(100_000))


def test_a_company_is_well_known_but_not_the_pages_that_it_hosts():
    assert is_well_known_link(b"accounts.google.com", b"google.com")
    assert not is_well_known_link(b"docs.google.com", b"google.com")
