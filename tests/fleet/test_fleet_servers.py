"""Reaching the server: passwords, TLS, restarts and Sentinel, with real processes as hosts."""

import os
import random
import signal
import socket
import time

import pytest

from crmpy.errors import SettingsError, UnavailableError
from crmpy.fleet.options import read_options
from tests.fleet.hosts import Host, settle
from tests.server.support import wait_until
from tests.servers import make_certificate
from tests.support import crmpy


def test_three_hosts_score_alike_through_a_restart_and_a_failover(
    start_redis, background, tmp_path, real_mail
):
    locked = ("requirepass s3cret", "masterauth s3cret")
    primary = start_redis(*locked, "appendonly yes", "appendfsync always")
    replica = start_redis(*locked, f"replicaof 127.0.0.1 {primary.port}")
    wait_until(lambda: replica.ask("INFO")["master_link_status"] == "up")
    watch = [f"sentinel monitor mail 127.0.0.1 {primary.port} 2", "sentinel auth-pass mail s3cret"]
    watch += ["sentinel down-after-milliseconds mail 60000", "sentinel failover-timeout mail 4000"]
    sentinels = [start_redis("requirepass guard", *watch, sentinel=True) for _ in range(3)]
    (tmp_path / "guard").write_text("guard\r\n")
    where = ",".join(f"127.0.0.1:{sentinel.port}" for sentinel in sentinels)
    url = f"valkey+sentinel://:s3cret@{where}/mail"
    a, b, c = hosts = [
        Host(tmp_path / name, url, sentinel_password_file="../guard") for name in "abc"
    ]
    followers = [background("sync", "--follow", "--db", host.db) for host in hosts]

    def all_reach(count):
        def level():
            places = {host.status()["fleet"]["position"] for host in hosts}
            return len(places) == 1 and all(host.trained() == count for host in hosts)

        wait_until(lambda: all(host.trained() == count for host in hosts))
        wait_until(level)
        scores = a.scores(real_mail[200:240])
        assert scores == b.scores(real_mail[200:240]) == c.scores(real_mail[200:240])
        assert len(set(scores)) > 30

    for number, host in enumerate(hosts):
        host.teach(real_mail[20 * number : 20 * number + 20])
    all_reach(60)

    primary.restart()
    b.teach(real_mail[60:80])
    all_reach(80)

    def known(sentinel):
        state = sentinel.ask("SENTINEL MASTER", "mail")
        return (state["num-other-sentinels"], state["num-slaves"]) == (2, 1)

    wait_until(lambda: all(map(known, sentinels)))
    last = primary.ask("HGET", "{crmpy}:fleet", "last")
    wait_until(lambda: replica.ask("HGET", "{crmpy}:fleet", "last") == last)
    # Every host applies an entry that never reaches the replica.
    replica.ask("CONFIG SET", "masterauth", "wrong")
    primary.ask("CLIENT KILL", "TYPE", "replica")
    a.teach(real_mail[80:100])
    all_reach(100)
    assert replica.ask("HGET", "{crmpy}:fleet", "last") == last
    primary.kill()
    sentinels[0].kill()
    for sentinel in sentinels[1:]:
        sentinel.ask("SENTINEL SET", "mail", "down-after-milliseconds", 1000)
    assert c.teach(real_mail[100:120]) == {"learned": 20}
    assert replica.ask("INFO")["role"] == "master"
    all_reach(120)

    for follower in followers:
        follower.send_signal(signal.SIGTERM)
        assert follower.wait() == 0
        assert "s3cret" not in follower.log.read_text()
        assert "guard" not in follower.log.read_text()
    assert "lost 1 of this host's entries" in followers[0].log.read_text()
    settle(*hosts)


def test_a_follower_may_be_killed_at_any_moment(redis, background, tmp_path, real_mail):
    a, b = (Host(tmp_path / name, redis.url, stream_megabytes=0.3) for name in "ab")
    chance = random.Random(1)
    for turn in range(100 if os.environ.get("CRMPY_SOAK") else 4):
        for start in range(30 * turn, 30 * turn + 30, 3):
            a.teach(real_mail[start : start + 3], chance.choice([None, None, "ann", "bob"]))
        before = redis.ask("INFO")["total_connections_received"]
        follower = background("sync", "--follow", "--db", b.db)
        while redis.ask("INFO")["total_connections_received"] == (before := before + 1):
            assert follower.poll() is None
            time.sleep(0.01)
        time.sleep(chance.uniform(0, 0.15))
        follower.kill()
        follower.wait()
    settle(a, b)
    crmpy("check", "--db", b.db)


@pytest.mark.parametrize("options", [[], ["--follow"]], ids=["once", "follow"])
def test_sigterm_is_a_success_only_for_a_follower(background, tmp_path, options):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        host = Host(tmp_path / "a", f"redis://127.0.0.1:{silent.getsockname()[1]}")
        sync = background("sync", *options, "--db", host.db)
        with silent.accept()[0]:
            sync.terminate()
            assert sync.wait(60) == (0 if options else 128 + signal.SIGTERM)


def test_tls_is_verified_and_passwords_are_checked(start_redis, tmp_path, real_mail):
    certificate, key = make_certificate(tmp_path)
    redis = start_redis("requirepass s3cret", tls=(certificate, key))
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfs3cret\r\n")
    ours = {"cert_file": certificate, "key_file": key, "password_file": tmp_path / "password"}
    url = f"valkeys://127.0.0.1:{redis.port}/3"
    assert Host(tmp_path / "a", url, ca_file=certificate, **ours).teach(real_mail[:2])
    assert "db3" in redis.ask("INFO")
    with pytest.raises(UnavailableError, match="certificate verify failed"):
        Host(tmp_path / "b", url, **ours).sync()
    by_name = url.replace("127.0.0.1", "localhost")
    with pytest.raises(UnavailableError, match="not valid for 'localhost'"):
        Host(tmp_path / "c", by_name, ca_file=certificate, **ours).sync()
    del ours["password_file"]
    wrong = Host(tmp_path / "d", url.replace("//", "//:guess@"), ca_file=certificate, **ours)
    refusal = crmpy("sync", "--follow", "--db", wrong.db, code=78).stderr
    assert b"login was refused" in refusal
    assert b"guess" not in refusal


def test_a_unix_socket_an_acl_user_and_two_fleets_on_one_server(start_redis, tmp_path, real_mail):
    path = tmp_path / "s"
    start_redis(f"unixsocket {path}", "user mail on >pw ~{crmpy}:* ~{other}:* +@all -@dangerous")
    url = f"unix://mail:pw@{path}"
    a, b = Host(tmp_path / "a", url), Host(tmp_path / "b", url)
    a.teach(real_mail[:5])
    settle(a, b)
    assert Host(tmp_path / "c", url, name="other").sync() is None


def test_sentinels_with_an_acl_user(start_redis, tmp_path):
    primary = start_redis("user mail on >pw ~* +@all")
    # The rights that Redis's manual gives to a sentinel's clients.
    rights = "+auth +client|getname +client|id +client|setname +command +hello +ping +role"
    rights += " +sentinel|get-master-addr-by-name +sentinel|master +sentinel|replicas"
    users = ["user default off", f"user mail on >pw {rights}", f"user guard on >other {rights}"]
    sentinel = start_redis(*users, f"sentinel monitor m 127.0.0.1 {primary.port} 1", sentinel=True)
    url = f"valkey+sentinel://mail:pw@127.0.0.1:{sentinel.port}/m"
    (tmp_path / "password").write_text("other\n")
    own = {"sentinel_password_file": "../password"}
    assert Host(tmp_path / "a", url).teach([(b"Subject: a\n\nb\n", True)]) == {"learned": 1}
    assert Host(tmp_path / "b", url, sentinel_user="guard", **own).sync() == 1
    with pytest.raises(SettingsError, match="login was refused: by the sentinel") as refusal:
        Host(tmp_path / "c", url, **own).sync()
    assert "<" not in str(refusal.value)
    with pytest.raises(UnavailableError, match="no service called 'mm'"):
        Host(tmp_path / "d", url + "m").sync()


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({}, "no url"),
        ({"urll": "valkey://127.0.0.1"}, "did you mean 'url'"),
        ({"url": 6379}, "url must be text"),
        ({"url": "127.0.0.1:6379"}, "write url as"),
        ({"url": "valkey://"}, "write url as"),
        ({"url": "valkey://:s3cret@127.0.0.1:port"}, "write url as"),
        ({"url": "valkey://127.0.0.1,127.0.0.2"}, "write url as"),
        ({"url": "valkey+sentinel://127.0.0.1"}, "write url as"),
        ({"url": "valkeys://127.0.0.1?ssl_cert_reqs=none"}, "write url as"),
        ({"url": "valkey://127.0.0.1", "ca_file": "ca.pem"}, "asks for no TLS"),
        ({"url": "valkey://127.0.0.1", "stream_megabytes": 0}, "above 0"),
    ],
)
def test_bad_settings_are_named(table, complaint, tmp_path):
    with pytest.raises(SettingsError, match=complaint) as caught:
        read_options(str(tmp_path), table)
    assert "s3cret" not in str(caught.value)
