"""Several hosts on one real Redis."""

import io
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crmpy import Filter, Lesson, Verdict
from crmpy.database.batch import Batch
from crmpy.database.ledger.ledger import Ledger
from crmpy.database.location import users
from crmpy.errors import DatabaseError, InputError, SettingsError, UnavailableError
from crmpy.fleet import copies, entries, outbox
from crmpy.fleet.replica import Replica
from crmpy.history import record
from tests.campaigns import variant
from tests.faults import RAISE, faulty
from tests.fleet.hosts import Host, server_contents, settle
from tests.letters import lessons, letter
from tests.support import crmpy
from tests.watch.mailboxes import mail

OSB = 'classifier = "osb"\nbuckets = 30011'


@pytest.fixture
def hosts(tmp_path, redis):
    return lambda names, **table: [Host(tmp_path / name, redis.url, **table) for name in names]


def relabelled(pairs):
    return [(message, not spam) for message, spam in pairs]


def forgotten(pairs):
    return [(message, None) for message, _ in pairs]


@pytest.mark.parametrize("top", ["buckets = 30011", OSB], ids=["fused", "osb"])
def test_a_fleet_learns_exactly_what_one_database_would(hosts, tmp_path, real_mail, top):
    a, b = hosts("ab", top=top)
    alone = Host(tmp_path / "alone", top=top)
    for host, pairs in [
        (a, real_mail[:30]),
        (b, real_mail[20:50]),
        (a, relabelled(real_mail[40:45]) + real_mail[44:46]),
        (b, forgotten(real_mail[:5] + real_mail[60:62])),
    ]:
        assert host.teach(pairs) == alone.teach(pairs)
    assert (a.status()["fleet"]["behind"], b.status()["fleet"]["behind"]) == (1, 0)
    settle(a, b)
    assert a.model() == alone.model()


def test_users_layers_travel_by_stream_and_by_checkpoint(hosts, real_mail):
    a, b, late = hosts("abc", forget_hours=0)
    a.teach(real_mail[:30])
    b.teach(relabelled(real_mail[30:35]), "Ann+lists")
    a.teach(real_mail[35:40])
    a.teach(real_mail[40:45], "bob")
    settle(a, b)
    b.teach(forgotten(real_mail[:1]))
    settle(a, b, late)
    assert late.sync() == 0
    probes = real_mail[30:35]
    assert late.scores(probes, "ann") == a.scores(probes, "ann") != a.scores(probes)


def test_a_crash_between_the_hosts_position_and_a_users_layer(hosts, real_mail, monkeypatch):
    a, b = hosts("ab")
    a.teach(real_mail[:20])
    b.sync()
    a.teach(real_mail[20:25], "ann")
    with monkeypatch.context() as patch:
        patch.setattr(Replica, "apply_to_layer", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            b.sync()
    a.teach(real_mail[25:30])
    settle(a, b)


def test_hosts_training_at_once_across_checkpoints(hosts, real_mail):
    group = hosts("abc", stream_megabytes=0.1)

    def work(number):
        for start in range(20 * number, 20 * number + 20, 4):
            group[number % 3].teach(real_mail[start : start + 4])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    settle(*group)
    assert group[0].trained() == 80


def test_server_memory_is_bounded_and_a_new_host_catches_up(hosts, redis, real_mail):
    a, late = hosts("ab", top="buckets = 30011\nledger_megabytes = 1", stream_megabytes=0.5)
    held = []
    for start in range(0, 1500, 300):
        a.teach(real_mail[start : start + 300])
        keys = redis.ask("KEYS", "*")
        held.append(sum(redis.ask("MEMORY USAGE", key, "SAMPLES", 0) for key in keys))
    assert max(held) < 5 << 20 < sum(len(message) for message, _ in real_mail[:1500]) / 1.5
    settle(a, late)
    assert late.trained() == a.trained() > 1450


def test_forgotten_mail_leaves_the_server_and_the_outbox(hosts, redis, real_mail, monkeypatch):
    (a,), (b,) = hosts("a"), hosts("b", forget_hours=1 / 3600)
    secret = mail("private", "the combination is 31-41-59")
    a.teach([*real_mail[:10], (secret, False)])
    a.teach([(secret, None)])
    assert b"31-41-59" in server_contents(redis)
    time.sleep(1)
    b.sync()
    assert b"31-41-59" not in server_contents(redis)
    assert not redis.ask("HEXISTS", "{crmpy}:fleet", "first_forget_time")
    monkeypatch.setattr(outbox, "KEPT_SECONDS", 0)
    settle(a, b)
    files = [path for host in (a, b) for path in host.folder.rglob("*") if path.is_file()]
    assert not [path for path in files if b"31-41-59" in path.read_bytes()]
    assert not [path for path in files if path.stat().st_mode & 0o077 and path.suffix != ".toml"]


def test_with_the_server_down_classifying_goes_on_and_training_fails(hosts, redis, real_mail):
    (a,) = hosts("a")
    a.teach(real_mail[:40])
    before = a.scores(real_mail[40:45])
    redis.kill()
    result = crmpy("train", "--spam", "--db", a.db, stdin=mail("new"), code=69)
    assert redis.url.encode() in result.stderr
    assert a.scores(real_mail[40:45]) == before
    assert b"X-CRM114-Status" in crmpy("filter", "--db", a.db, stdin=mail("new")).stdout
    assert b"refused" in crmpy("status", "--db", a.db).stdout
    assert json.loads(crmpy("status", "--json", "--db", a.db).stdout)["fleet"]["behind"] is None


def test_classifying_never_calls_the_server(hosts, redis, real_mail):
    (a,) = hosts("a")
    a.teach(real_mail[:40])
    before = redis.ask("INFO")["total_connections_received"]
    a.scores(real_mail[40:45])
    crmpy("filter", "--db", a.db, stdin=mail("new"))
    assert redis.ask("INFO")["total_connections_received"] == before + 1


def test_a_server_that_restarts_from_an_old_save_is_sent_what_it_lost(hosts, redis, real_mail):
    a, b, c = hosts("abc")
    a.teach(real_mail[:20])
    settle(a, b, c)
    redis.ask("SAVE")
    a.teach(real_mail[20:25] + forgotten(real_mail[:2]))
    a.teach(real_mail[25:30], "ann")
    b.sync()
    redis.restart()
    # These take the very numbers that b has applied already.
    c.teach(real_mail[30:35])
    c.teach(real_mail[35:40])
    assert "checkpoint" in b.status()["fleet"]["problem"]
    b.sync()
    assert (b.model(), users(b.db)) == (c.model(), [])
    settle(a, b, c)
    assert b.trained() == 33
    assert users(b.db) == ["ann"]
    assert any("lost 2 of this host's entries" in notice for notice in a.notices)


@pytest.mark.parametrize("first", ["current", "stale", "new"])
def test_a_server_that_lost_everything_is_refilled(hosts, redis, real_mail, first):
    current, stale, new = group = hosts("abc")
    current.teach(real_mail[:20])
    stale.sync()
    current.teach(real_mail[20:30] + relabelled(real_mail[:1]))
    redis.restart()
    assert new.sync() is None
    {"current": current, "stale": stale, "new": new}[first].teach(real_mail[30:35])
    settle(*group)
    assert new.trained() == 35
    assert new.teach(relabelled(real_mail[:1])) == {"already known": 1}


def test_a_host_brings_its_own_training(hosts, redis, tmp_path, real_mail):
    (a,) = hosts("a")
    a.teach(real_mail[:20])
    b, c = Host(tmp_path / "b"), Host(tmp_path / "c", top=OSB)
    b.teach(relabelled(real_mail[:3]) + real_mail[20:30])
    b.teach(real_mail[30:33], "ann")
    c.teach(real_mail[40:45])
    scores = c.scores(real_mail[50:55])
    for host in (b, c):
        host.join(redis.url)
    settle(a, b, c)
    assert (a.trained(), users(a.db), c.status()["classifier"]) == (35, ["ann"], "fused")
    assert a.teach(real_mail[:3]) == {"already known": 3}
    (kept,) = c.folder.glob("fleet/before-*")
    with Filter.open(kept) as old:
        assert [old.classify(message).pr for message, _ in real_mail[50:55]] == scores


def test_crm114s_files_found_a_fleet_but_never_give_way_unasked(redis, tmp_path, real_mail):
    source, a, b = (Host(tmp_path / name, top=OSB) for name in "sab")
    source.teach(real_mail[:20])
    for host in (a, b):
        for file in source.folder.glob("*.css"):
            shutil.copy(file, host.folder)
        host.join(redis.url)
    a.teach(real_mail[20:25])
    assert b"--replace" in crmpy("sync", "--db", b.db, code=78).stderr
    assert b.model() == source.model()
    crmpy("sync", "--replace", "--db", b.db)
    settle(a, b)
    with pytest.raises(SettingsError, match="needs fused"):
        a.teach(real_mail[:1], "ann")
    assert b.sync() == 0


@pytest.mark.parametrize("line", ["good_threshold = 40.0", "decision_length = 500"])
def test_a_host_that_would_learn_differently_is_refused(hosts, real_mail, line):
    a, b = hosts("ab")
    b.set(line)
    a.teach(real_mail[:5])
    key = line.split()[0]
    with pytest.raises(SettingsError, match=f"{key} is .* here but .* in the fleet"):
        b.teach(real_mail[5:6])
    assert key in b.status()["fleet"]["problem"]
    assert a.sync() == 0


def test_a_host_may_have_rules_of_its_own(hosts, real_mail):
    a, b = hosts("ab")
    b.set('deny = ["Subject: marzipan"]')
    a.teach(real_mail[:30])
    b.teach([*real_mail[30:60], (mail("marzipan"), False)])
    b.teach([(mail("other"), False)])
    crmpy("sync", "--publish", "--db", b.db)
    settle(a, b)
    probes = [(mail("marzipan"), False), (mail("other"), False)]
    (here, other), (there, same) = b.scores(probes), a.scores(probes)
    assert (here, other) == (-999.99, same)
    assert there > 0


def test_reports_contacts_and_erasing_reach_every_host(hosts):
    a, b, late = hosts("abc", top="buckets = 30011\nsite_reports = 2", forget_hours=0)

    def junked(*group):
        settle(*group)
        return {Filter.open(host.db, "flo").classify(variant(9)).label == "spam" for host in group}

    a.teach((lesson.message, lesson.spam) for lesson in lessons(25))
    a.teach([(variant(0), True)], "ann")
    assert junked(a, b) == {False}
    b.teach([(variant(1), True), (variant(2), True)], "bob")
    assert Filter.open(a.db, "ann").remember_contacts([5, 6]) == 2
    assert Filter.open(b.db, "ann").remember_contacts([6, 7]) == 1
    assert Filter.open(a.db).forget(variant(2), everywhere=True)
    assert junked(a, b, late) == {True}
    assert any("checkpoint" in notice for notice in late.notices)
    assert Filter.open(b.db).remove_user("ann")
    assert junked(a, b, late) == {False}
    assert users(a.db) == users(late.db) == ["bob"]


def test_forgetting_erases_every_hosts_history(hosts):
    a, b = hosts("ab", top="buckets = 30011\nhistory_days = 1")
    a.teach([(mail("trained"), True)])
    b.sync()
    for message in mail("trained"), mail("untrained"), mail("other"):
        record(b.db, "pipe", message, Verdict("good", 1.0), "delivered", user="ann")
    assert b.status()["history"]["messages"] == 3
    record(a.db, "pipe", mail("trained"), Verdict("good", 1.0), "delivered", user="ann")
    outcomes = a.teach([(mail("trained"), None)])
    assert (outcomes, outcomes.erased_rows) == ({"forgotten": 1}, 1)
    assert a.teach([(mail("untrained"), None)], "ann") == {"never trained": 1}
    settle(a, b)
    assert (b.status()["history"]["messages"], users(b.db)) == (1, [])


def test_new_settings_are_published(hosts, real_mail):
    a, b = hosts("ab")
    b.teach(real_mail[:20])
    b.set("spam_threshold = -9.0")
    a.teach(real_mail[20:30])
    crmpy("sync", "--publish", "--db", b.db)
    assert b"not set here but -9.0" in crmpy("sync", "--db", a.db, code=78).stderr
    a.set("spam_threshold = -9")
    settle(a, b)
    assert b.trained() == 30


def test_a_rebuild_reaches_every_host(hosts, real_mail):
    a, b = hosts("ab")
    a.teach(real_mail[:20])
    b.teach(real_mail[20:30])
    crmpy("rebuild", "--classifier", "osb", "--buckets", 30011, "--db", a.db)
    b.teach(real_mail[30:35])
    settle(a, b)
    assert (b.status()["classifier"], b.trained()) == ("osb", 35)


def test_a_damaged_host_is_mended_from_the_fleet_and_not_the_reverse(hosts, real_mail):
    a, b = hosts("ab")
    a.teach(real_mail[:20])
    b.sync()
    (b.folder / "ledger.sqlite").write_bytes(b"rubbish" * 1000)
    assert b"sync --replace" in crmpy("rebuild", "--db", b.db, code=74).stderr
    crmpy("sync", "--replace", "--db", b.db)
    settle(a, b)
    assert b.trained() == 20


def test_damage_on_the_server_leaves_hosts_as_they_were(hosts, redis, real_mail):
    a, b = hosts("ab")
    a.teach(real_mail[:20])
    redis.ask("LSET", "{crmpy}:checkpoint", 0, "rubbish")
    with pytest.raises(DatabaseError, match="checkpoint is damaged"):
        b.sync()
    redis.ask("DEL", "{crmpy}:checkpoint")
    with pytest.raises(UnavailableError, match="checkpoint is gone"):
        b.sync()
    settle(a, b)
    redis.ask("XADD", "{crmpy}:stream", "99-1", "lessons", b"\1\0\0rubbish")
    with pytest.raises(DatabaseError, match="entries is damaged"):
        a.sync()
    assert a.model() == b.model()


def test_a_checkpoint_holds_only_a_models_own_files(tmp_path, real_mail):
    host, archive = Host(tmp_path / "a"), io.BytesIO()
    host.teach(real_mail[:2])
    with Ledger(host.db) as ledger:
        ledger.head.files["crmpy.toml"] = [0, 0]
        ledger.commit()
    copies.pack(host.db, entries.Position.parse("1/1/1-1"), archive)
    with pytest.raises(DatabaseError, match="checkpoint is damaged"):
        copies.unpack(archive, str(tmp_path / "copy"))


def test_a_full_server_refuses_training_clearly(hosts, redis, real_mail):
    (a,) = hosts("a")
    a.teach(real_mail[:5])
    redis.ask("CONFIG SET", "maxmemory", 1)
    with pytest.raises(UnavailableError, match="maxmemory"):
        a.teach(real_mail[5:10])
    redis.ask("CONFIG SET", "maxmemory", 0)
    assert a.teach(real_mail[5:10]) == {"learned": 5}


@given(
    st.sampled_from([None, "ann", "zoë@example.org"]),
    st.lists(st.tuples(st.binary(), st.sampled_from([True, False, None]))),
)
def test_an_entry_carries_its_lessons_unchanged(user, pairs):
    def plain(lessons):
        return [(lesson.identity, lesson.message, lesson.spam) for lesson in lessons]

    sent = [Lesson(*pair) for pair in pairs]
    payload = entries.encode(user, Batch(sent))
    name, received = entries.decode(payload)
    assert (name, plain(received.lessons)) == (user, plain(sent))
    with pytest.raises(DatabaseError):
        entries.decode(payload[:-1])


def test_an_entry_cannot_name_a_path():
    with pytest.raises(DatabaseError, match="damaged"):
        entries.decode(entries.encode("../elsewhere", Batch()))


def test_guesses_and_shared_reports_reach_every_host(tmp_path, redis):
    top = "buckets = 30011\nshare_reports = true"
    one, two = (Host(tmp_path / name, redis.url, top) for name in ("one", "two"))
    with Filter.open(one.db) as first, Filter.open(two.db) as second:
        first.submit(lessons(20))
        first.submit([Lesson(letter(70, True), True, guess=True)])
        stray = letter(71, False, "x@new.example")
        second.for_user("cy").submit(Lesson(it, True) for it in (variant(9), stray))
        first.for_user("ann").train(variant(0), spam=True)
        second.for_user("bob").train(stray, spam=True)
        settle(one, two)
        assert second.totals()[0] == 23
        second.submit([Lesson(letter(70, True), None, guess=True)])
        second.for_user("ann").forget(variant(0))
        first.remove_user("bob")
        settle(one, two)
        assert first.totals()[0] == second.totals()[0] == 20


def test_a_message_that_crashes_the_classifier_is_never_sent(tmp_path, redis, faulty_classifier):
    host, skipped = Host(tmp_path / "host", redis.url), {}
    mail = [Lesson(faulty(letter(70, True), RAISE), True, source="bad.eml"), *lessons(2)]
    assert Filter.open(host.db).submit(mail, on_skip=skipped.__setitem__) == {"learned": 4}
    assert list(skipped) == ["bad.eml"]
    with pytest.raises(InputError, match="could not learn it"):
        Filter.open(host.db).train(faulty(letter(71, True), RAISE), True)
    assert RAISE not in server_contents(redis)


def test_a_users_own_rules_outlast_a_checkpoint(tmp_path, redis):
    one, two = Host(tmp_path / "one", redis.url), Host(tmp_path / "two")
    one.teach([(letter(1, True), True)])
    two.teach([(letter(2, True), True)], "ann")
    Filter.open(two.db, "ann").add_rule("deny", "bad.example")
    two.join(redis.url)
    settle(two, one)
    assert Filter.open(two.db, "ann").rules()["deny"] == ["bad.example"]


def test_removing_a_user_says_where_the_fleet_still_has_their_mail(tmp_path, redis):
    one, two = Host(tmp_path / "one", redis.url), Host(tmp_path / "two")
    one.teach([(letter(1, True), True)])
    two.teach([(letter(2, True), True)], "ann")
    two.join(redis.url)
    two.sync()
    said = crmpy("users", "remove", "ann", "--db", two.db).stdout
    (copy,) = two.folder.glob("fleet/before-*/users/ann")
    assert bytes(copy) in said
    assert b"next checkpoint" in said


def test_only_publish_imposes_a_model_and_never_an_empty_one(tmp_path, redis):
    one, two = Host(tmp_path / "one", redis.url), Host(tmp_path / "two")
    one.teach([(letter(1, True), True)])
    two.teach([(letter(2, True), True)])
    two.join(redis.url)
    before = redis.ask("HGETALL", "{crmpy}:fleet")
    assert b"has not joined" in crmpy("rebuild", "--db", two.db).stderr
    empty = Host(tmp_path / "empty", redis.url)
    assert b"no training" in crmpy("sync", "--publish", "--db", empty.db, code=74).stderr
    assert redis.ask("HGETALL", "{crmpy}:fleet") == before
