"""Upgrading a fleet whose hosts, stream and checkpoint an earlier release wrote."""

import json
import re
from base64 import b64decode

import pytest

from crmpy import Filter
from crmpy.database.state import FORMAT
from crmpy.engines.fused import images
from crmpy.errors import SettingsError
from crmpy.fleet import entries
from tests.fleet.hosts import Host, settle
from tests.letters import lessons, letter
from tests.stored import format_of, tagged, unpack


@pytest.fixture(params=[1, 2])
def release(request):
    return request.param


@pytest.fixture
def hosts(tmp_path, redis, release):
    site = unpack(f"site-{release}", tmp_path / "site")
    for command, key, *words in json.loads((site / "server.json").read_text()):
        redis.ask(command, key, *map(b64decode, words))
    hosts = {"new": Host(tmp_path / "new", redis.url, top="ledger_megabytes = 1")}
    for name in "ahead", "behind":
        hosts[name] = Host(tmp_path / name)
        (tmp_path / name / "crmpy.toml").unlink()
        settings = (site / name).rename(tmp_path / name) / "crmpy.toml"
        settings.write_text(re.sub('unix://[^"]*', redis.url, settings.read_text()))
    return hosts


@pytest.mark.parametrize("first", ["ahead", "behind", "new"])
def test_hosts_upgrade_one_at_a_time_and_end_alike(hosts, redis, first, release):
    assert hosts["behind"].status()["fleet"]["behind"] == 2
    assert format_of(hosts["behind"].folder) == release
    assert redis.ask("HGET", "{crmpy}:fleet", "format") == b"%d" % release
    for number, name in enumerate(sorted(hosts, key=lambda name: name != first)):
        if name != "new":  # Judging upgrades it where it stands, which is not where the others do.
            assert hosts[name].scores([(letter(99, True), True)])[0] < 0
        assert hosts[name].teach([(letter(60 + number, True), True)]) == {"learned": 1}
        assert redis.ask("HGET", "{crmpy}:fleet", "format") == b"%d" % entries.FORMAT
    settle(*hosts.values())
    for host in hosts.values():
        with Filter.open(host.db) as site:
            assert (format_of(host.folder), site.totals()[:2]) == (FORMAT, (48, 47))
            assert site.users() == ["ann", "bob", "cy"]
            assert site.for_user("cy").classify(letter(702, True)).label == "good"
    with Filter.open(hosts["new"].db) as site:
        assert site.submit(lessons(45)) == {"already known": 90}
        assert site.train(tagged(500), spam=True)
    settle(*hosts.values())
    assert Filter.open(hosts["ahead"].db).totals()[:2] == (49, 46)


def test_a_new_format_of_the_ledger_or_the_model_is_a_new_one_of_the_fleet():
    """Or each host would upgrade its model at another place in the stream."""
    assert max(FORMAT, images.FORMAT) <= entries.FORMAT


def test_a_fleet_from_the_future_is_refused_by_name(hosts, redis):
    redis.ask("HSET", "{crmpy}:fleet", "format", 9)
    with pytest.raises(SettingsError, match="format 9 needs a newer crmpy"):
        hosts["ahead"].sync()
