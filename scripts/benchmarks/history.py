"""The history's cost to the pipe and the server, the pages at a million rows, and /checkv2."""

import http.client
import itertools
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.digest import fill_quarantine
from benchmarks.harness import Bench, Command, Comparison, Timing, duration, print_table, race
from benchmarks.harness.tables import US, outcome
from benchmarks.serve import for_the_wire
from benchmarks.serving import servers
from benchmarks.serving.clients import Client, Http, Milter, Spamd, load
from benchmarks.serving.servers import Server
from crmpy import CrmpyError, Filter, Verdict, history
from crmpy.history.housekeeping import tidy
from crmpy.history.lines import read_for_history

ROWS, HELD, USERS = 1_000_000, 5000, 200
CLIENTS, ROUNDS = 8, 15
TOKEN = "benchmark"
PAGES = {
    "Overview": "/",
    "Review": "/review",
    "Review, searched": "/review?q=free",
    "History": "/history",
    "History, its oldest page": "/history?before=60",
    "A common word": "/history?q=re:",
    "A word in one row": "/history?q=needle",
    "A word in no row": "/history?q=zyzzyva",
    "Two common words that never meet": "/history?q=user1@+user2@",
    "A user, and a word in no row": "/history?user=user1@example.org&q=zyzzyva",
    "Two common filters that never meet": "/history?verdict=good&outcome=quarantined",
    "Corrected": "/history?corrected=1",
    "One message": "/message/h1",
    "Users": "/users",
    "Rules": "/rules",
}


class Checkv2(Http):
    @staticmethod
    def encode(message: bytes) -> bytes:
        return Http.encode(message).replace(b"Rcpt: bob", f"Password: {TOKEN}".encode(), 1)


def run(bench: Bench) -> None:
    _pipe(bench)
    _server(bench)
    _pages(bench)


def _set(db: Path, lines: str) -> None:
    (db / "crmpy.toml").write_text(f"{lines}\n" + (db / "crmpy.toml").read_text())


def _database(bench: Bench, days: int) -> Path:
    db = bench.copy_database(bench.folder("history") / "db")
    _set(db, f"history_days = {days}")
    (db / "http-token").write_text(TOKEN)
    with Filter.open(db) as spam_filter:  # As any training does, this caches the settings.
        spam_filter.train(bench.unseen[0].message, bench.unseen[0].spam)
    return db


@contextmanager
def _serving(db: Path, *options: object) -> Iterator[Server]:
    ports = servers.free_ports("spamd", "milter", "http")
    command = ["crmpy", "serve", "--db", db, *(f"--{name}={it}" for name, it in ports.items())]
    with servers.started([*command, *options], ports["http"], db.parent) as pid:
        yield Server(ports, [pid])


def _judged(value: float, limit: float, shown: str) -> str:
    return f"under {shown}: {outcome(value < limit)}"


def _pipe(bench: Bench) -> None:
    databases, rows = {"off": _database(bench, 0), "on": _database(bench, 30)}, []
    for kind in "typical", "huge":
        message = bench.mail(kind).median()
        commands = {
            name: Command(["crmpy", "filter", "--db", db], message)
            for name, db in databases.items()
        }
        times = race(commands, bench.scaled(40))
        off, on = times["off"].seconds, times["on"].seconds
        cost = f"{(on - off) * 1000:.1f} ms"
        rows.append((kind, duration(off), duration(on), cost, _judged(on - off, 0.005, "5 ms")))
    print_table("History in the pipe", ["Mail", "Off", "On", "Cost", "Target"], rows, "One core.")


def _server(bench: Bench) -> None:
    mail = [for_the_wire(it) for it in bench.mail("typical").messages]
    huge = [for_the_wire(it) for it in bench.mail("huge").messages[:8]]
    jobs: list[tuple[str, type[Client], str, list[bytes], int]] = [
        ("spamd", Spamd, "typical", mail, 500),
        ("milter", Milter, "typical", mail, 500),
        ("spamd", Spamd, "30 KB", [it[:30_000] for it in huge], 300),
        ("spamd", Spamd, "500 KB", [it[:500_000] for it in huge], 100),
        ("spamd", Spamd, "5 MB", huge, 8),
        ("spamd", Spamd, "5 MB, unsure", huge, 8),
    ]
    rows = []
    with ExitStack() as running:
        databases = [_database(bench, days) for days in (0, 30)]
        off, on = (running.enter_context(_serving(db)) for db in databases)
        for name, client, kind, messages, count in jobs:
            for db in databases if kind.endswith("unsure") else ():
                _set(db, "good_threshold = 900\nspam_threshold = -900")
            ends = [(off, name), (on, name)]
            without, kept = _cpu_for_each(bench, client, messages, bench.scaled(count), ends)
            loss = 1 - without / kept
            times = duration(without), duration(kept)
            rows.append((f"{name}, {kind}", *times, f"{loss:.1%}", _judged(loss, 0.15, "15%")))
        print_table(
            "History in the server",
            ["Protocol", "Off", "On", "Throughput lost", "Target"],
            rows,
            f"The server's CPU for each message, on one core, with {CLIENTS} "
            "clients. It includes moving the spool into the store.",
        )
        rivals = {US: (running.enter_context(_serving(_database(bench, 0))), "http")}
        if bench.program("rspamd") and bench.program("redis-server"):
            peer = servers.rspamd(bench.folder("rspamd"), bench.training[:600])
            rivals["rspamd"] = running.enter_context(peer), "spamd"
        seconds = _cpu_for_each(bench, Checkv2, mail, bench.scaled(100), [*rivals.values()])
    table = Comparison(
        "rspamd's protocol",
        "CPU for each message. crmpy keeps no history, and rspamd runs Bayes alone.",
    )
    table.add("/checkv2", dict(zip(rivals, map(Timing, seconds), strict=True)), 2)
    table.print()


def _cpu_for_each(
    bench: Bench,
    client: type[Client],
    mail: list[bytes],
    count: int,
    ends: list[tuple[Server, str]],
) -> list[float]:
    """The servers take turns, and each one's work in the background counts as its own."""
    numbers = itertools.count(time.time_ns())

    def work(rounds: int, count: int) -> None:
        for _ in range(rounds):
            # Each is a new message, as a repeated one would share a row.
            fresh = [b"Cc: %d\r\n%b" % (next(numbers), mail[n % len(mail)]) for n in range(count)]
            for server, port in ends:
                load(client, server.ports[port], fresh, count, CLIENTS)
        for server, _ in ends:
            if "http" in server.ports:
                _fetch(server, "/history?before=1&verdict=unjudged")  # Ingests what is left.

    work(1, min(count, 100))
    before = [server.cpu_seconds() for server, _ in ends]
    work(rounds := bench.scaled(ROUNDS), count)
    spent = [server.cpu_seconds() - then for (server, _), then in zip(ends, before, strict=True)]
    return [it / count / rounds for it in spent]


def _fetch(server: Server, path: str) -> float:
    connection = http.client.HTTPConnection("127.0.0.1", server.ports["http"], timeout=60)
    start = time.perf_counter()
    connection.request("GET", path, headers={"Password": TOKEN})
    response = connection.getresponse()
    response.read()
    connection.close()
    if response.status != 200:
        raise CrmpyError(f"{path} answered {response.status}")
    return time.perf_counter() - start


def fill(bench: Bench, db: Path, maildir: Path) -> None:
    """A month of the corpus's senders and subjects, each subject with a word of its own."""
    chance, count = random.Random(1), bench.scaled(ROWS)
    mail = [it.message for it in bench.unseen]
    excerpts = [read_for_history(it, len(it) < 8000) for it in mail]
    start = time.time() - 29 * 86_400
    for n in range(count):
        *_, sender, to, subject, text = chance.choice(excerpts)
        subject += b" needle" if n == 9 else b" #%x" % chance.getrandbits(32)
        label = "unsure" if n % 50 == 0 else "spam" if chance.random() < 0.3 else "good"
        pr = chance.uniform(*{"unsure": (-1, 0.5), "spam": (-20, -2), "good": (1, 20)}[label])
        user = f"user{int(USERS * chance.random() ** 3)}@example.org"
        history.record(
            str(db),
            "smtp",
            [chance.randbytes(16).hex().encode(), b"", b"", sender, to, subject, text],
            Verdict(label, pr),
            "quarantined" if label == "spam" else "relayed",
            user=user,
            recipients=[user],
            detail=f"250 2.0.0 Ok: queued as {n:010X}",
            at=start + 29 * 86_400 * n / count,
        )
        if n % 10_000 == 0:
            tidy(str(db))
    tidy(str(db))
    fill_quarantine(bench, maildir, bench.scaled(HELD), USERS)
    with Filter.open(db) as shared:
        for n in range(bench.scaled(25)):
            shared.for_user(f"user{n}@example.org").train(mail[n], spam=False)


def _pages(bench: Bench) -> None:
    db, rows = _database(bench, 30), []
    fill(bench, db, maildir := db.parent / "held")
    with _serving(db, "--quarantine", maildir) as server:
        for name, path in PAGES.items():
            seconds = sorted(_fetch(server, path) for _ in range(3))[1]
            target = (1, "1 s") if "/history?" in path else (0.2, "200 ms")
            rows.append((name, duration(seconds), _judged(seconds, *target)))
    size = (db / "history" / "history.sqlite").stat().st_size >> 20
    note = (
        f"{bench.scaled(ROWS):,} rows in {size} MiB, and {bench.scaled(HELD):,} messages in the "
        "quarantine. One core; the median of three requests."
    )
    print_table("The pages", ["Page", "Time", "Target"], rows, note)
