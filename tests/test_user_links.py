import time

import pytest

from crmpy.errors import DatabaseError
from crmpy.user_links import LINK_DAYS, UserLinks

BOB, EVE = "bob@example.org", "eve@example.org"


def token_for(links, user):
    start, _, token = links.url("https://spam.example.org/", user).rpartition("/")
    assert start == "https://spam.example.org/my"
    return token


def test_a_link_names_its_user_until_it_expires(tmp_path, monkeypatch):
    links = UserLinks(str(tmp_path))
    bobs, eves = token_for(links, BOB), token_for(links, EVE)
    assert "bob" not in bobs
    assert [UserLinks(str(tmp_path)).user_of(it) for it in (bobs, eves)] == [BOB, EVE]
    assert {it.stat().st_mode & 0o777 for it in tmp_path.glob("links/*")} == {0o600}
    now = time.time()
    for days, user in (LINK_DAYS - 0.1, BOB), (LINK_DAYS + 0.1, None):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86_400)
        assert links.user_of(bobs) == user


def test_any_change_to_a_link_is_refused(tmp_path):
    links = UserLinks(str(tmp_path))
    bobs, eves = token_for(links, BOB), token_for(links, EVE)
    changed = {bobs[:at] + new + bobs[at + 1 :] for at in range(len(bobs)) for new in "09fé/"}
    changed |= {"", bobs + "\n", eves[:16] + bobs[16:], bobs.replace("-", "-0", 1)}
    assert {links.user_of(it) for it in changed - {bobs}} == {None}


def test_revoking_ends_one_users_links_for_good(tmp_path):
    links = UserLinks(str(tmp_path))
    assert (links.users(), links.revoke(BOB)) == ([], False)
    old, eves = token_for(links, BOB), token_for(links, EVE)
    assert (links.revoke(BOB), links.users()) == (True, [EVE])
    new = token_for(links, BOB)
    assert [links.user_of(it) for it in (old, new, eves)] == [None, BOB, EVE]


def test_a_damaged_secret_is_replaced_and_a_newer_one_is_not(tmp_path):
    links = UserLinks(str(tmp_path))
    old = token_for(links, BOB)
    (path,) = tmp_path.glob("links/*")
    path.write_bytes(b"\0\0")
    assert [links.user_of(it) for it in (old, token_for(links, BOB))] == [None, BOB]
    path.write_text('{"format": 2}')
    with pytest.raises(DatabaseError, match="newer crmpy"):
        token_for(links, BOB)
