"""The server: spamc, spamd, the milter, HTTP, the SMTP proxy, and the guard's cost."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import Bench, Command, Comparison, Timing, duration, pinned, print_table
from benchmarks.harness.tables import US
from benchmarks.serving import servers
from benchmarks.serving.clients import Client, Http, Milter, Smtp, SmtpOnce, Spamd, load
from benchmarks.serving.servers import Server

SMALL, HUGE = "5 KB", "5 MB"
CLIENTS = 8
ROUNDS = 3
RSPAMD, AIOSMTPD = "rspamd", "aiosmtpd's Proxy"
# What is timed, its client, its port, its peer and the ratios that we aim for at each size.
JOBS: list[tuple[str, type[Client], str, str, dict[str, int]]] = [
    ("spamd", Spamd, "spamd", RSPAMD, {SMALL: 10, HUGE: 5}),
    ("milter", Milter, "milter", RSPAMD, {SMALL: 2, HUGE: 2}),
    ("HTTP", Http, "http-scan", RSPAMD, {SMALL: 2}),
    ("proxy", Smtp, "smtp", AIOSMTPD, {SMALL: 2, HUGE: 2}),
    ("proxy, connecting each time", SmtpOnce, "smtp", AIOSMTPD, {SMALL: 2}),
]
WAITS = ["p50", "p99", "Peer's p50", "Peer's p99"]


def run(bench: Bench) -> None:
    folder = bench.folder("serve")
    typical = [for_the_wire(message) for message in bench.mail("typical").messages]
    mail = {
        # aiosmtpd refuses a line of over 1,000 bytes.
        SMALL: [
            it for it in typical if 4000 < len(it) < 6000 and max(map(len, it.split(b"\n"))) < 990
        ],
        HUGE: [for_the_wire(message) for message in bench.mail("huge").messages[:2]],
    }
    with ExitStack() as running:
        start = running.enter_context
        relay = start(servers.smtp_sink(folder)) if bench.program("smtp-sink") else None
        with servers.crmpy(folder, bench.database(), relay) as fresh:
            _memory(bench, fresh, typical)
        everyone = {US: start(servers.crmpy(folder, bench.database(), relay))}
        if bench.program("spamc"):
            _one_call(bench, folder, {size: messages[0] for size, messages in mail.items()})
        if relay:
            everyone[AIOSMTPD] = start(servers.aiosmtpd(folder, relay))
        if bench.program("rspamd") and bench.program("redis-server"):
            everyone[RSPAMD] = start(servers.rspamd(folder, bench.training[:600]))
        _throughput(bench, everyone, mail)
        with servers.crmpy(folder, bench.database(), relay, guarded=False) as unguarded:
            _guard(bench, everyone[US], unguarded, mail[SMALL])
        _beside_costly_mail(bench, everyone[US], mail)


def for_the_wire(message: bytes) -> bytes:
    lines = re.sub(rb"\AFrom .*\n", b"", message).splitlines()
    return b"\r\n".join([*lines, b""])


def _percentiles(waits: Sequence[float] | None) -> list[str | None]:
    ranked = sorted(waits or [])
    return [duration(ranked[int(len(ranked) * share)]) if ranked else None for share in (0.5, 0.99)]


def _one_call(bench: Bench, folder: Path, mail: Mapping[str, bytes]) -> None:
    table = Comparison(
        "One call of spamc",
        "As the procmail recipe runs it. spamc and the server share one core. "
        "spamc alone is that program starting and printing its version.",
        [*WAITS, "spamc alone"],
    )
    reaver, bogofilter = bench.mailreaver(), bench.bogofilter
    spamc = ["spamc", "-x", "-s", "67108864", "-U", str(folder / "socket")]
    for size, message in mail.items():
        (path := folder / "message").write_bytes(message.replace(b"\r\n", b"\n"))
        commands = {US: Command(spamc, path), "alone": Command(["spamc", "-V"])}
        if reaver:
            # In its usual 8 MB of working space, crm fails on 5 MB of mail.
            room = ["-w", "64000000"] if size == HUGE else []
            commands["mailreaver.crm"] = Command(
                ["crm", *room, "-u", reaver, "mailreaver.crm"], path
            )
        if bogofilter:
            commands["bogofilter -p"] = bogofilter.command("-p", stdin=path)
        waits: dict[str, list[float]] = {name: [] for name in commands}
        with pinned(1):
            for _ in range(bench.scaled(100 if size == SMALL else 5)):
                for name, command in commands.items():
                    waits[name].append(command.seconds())
        for peer, target in ("mailreaver.crm", 6), ("bogofilter -p", 1):
            times = {name: Timing(min(waits[name])) for name in (US, peer) if name in waits}
            spread = *_percentiles(waits[US]), *_percentiles(waits.get(peer))
            table.add(f"spamc, {size}", times, target, *spread, duration(min(waits["alone"])))
    table.print()


def _throughput(
    bench: Bench, everyone: Mapping[str, Server], mail: Mapping[str, list[bytes]]
) -> None:
    table = Comparison(
        "Time per message",
        f"Each server has one core, which rspamd shares with its Redis, and {CLIENTS} clients at "
        "once. p50 and p99 are a lone client's waits. rspamd runs Bayes alone. aiosmtpd's Proxy "
        "does not classify.",
        ["Server's CPU", "Peer's CPU", *WAITS],
    )
    for job, client, port, peer, targets in JOBS:
        rivals = {name: everyone[name] for name in (US, peer) if name in everyone}
        if port not in rivals[US].ports:
            continue
        for size, target in targets.items():
            messages = mail[size]
            count = bench.scaled(300 if size == SMALL else 2 * CLIENTS)
            seconds: dict[str, list[float]] = {name: [] for name in rivals}
            cpu: dict[str, list[float]] = {name: [] for name in rivals}
            waits: dict[str, list[float]] = {name: [] for name in rivals}
            for _ in range(bench.scaled(ROUNDS)):
                for name, server in rivals.items():
                    task = client, server.ports[port], messages, count
                    before = server.cpu_seconds()
                    seconds[name].append(load(*task, CLIENTS).seconds / count)
                    cpu[name].append((server.cpu_seconds() - before) / count)
                    waits[name] += load(*task[:3], max(1, count // 2), 1).waits
            table.add(
                f"{job}, {size}",
                {name: Timing(min(seconds[name]), it.megabytes()) for name, it in rivals.items()},
                target,
                *(duration(min(cpu[name])) if name in cpu else None for name in (US, peer)),
                *_percentiles(waits[US]),
                *_percentiles(waits.get(peer)),
            )
    table.print()


def _guard(bench: Bench, guarded: Server, unguarded: Server, messages: list[bytes]) -> None:
    rows, count = [], bench.scaled(500)
    for job, client, port, _, _ in JOBS[:-1]:
        for clients in (CLIENTS, 1) if port in guarded.ports else ():
            rounds = [
                [
                    load(client, it.ports[port], messages, count, clients)
                    for it in (guarded, unguarded)
                ]
                for _ in range(bench.scaled(ROUNDS))
            ]
            ours, bare = (
                min(it.seconds for it in runs) / count for runs in zip(*rounds, strict=True)
            )
            rows.append(
                (job, str(clients), duration(ours), duration(bare), f"{ours / bare - 1:+.0%}")
            )
    note = "5 KB mail, on one core. Without the guard, the worker judges each message itself."
    print_table("The guard's cost", ["Protocol", "Clients", "With", "Without", "Cost"], rows, note)


def _beside_costly_mail(bench: Bench, server: Server, mail: Mapping[str, list[bytes]]) -> None:
    html = b"Content-Type: text/html\r\n\r\n"
    attributes = [b"attribute%d " % number for number in range(9000)]
    misnested = b"<p hidden>a</p>" + b"".join(b"<b a=%d><p>x" % number for number in range(6000))
    costly = {
        "9,000 attributes on a tag": html + b"<p hidden %b>a" % b"".join(attributes),
        "1,000 nested tags that hide text": html + b'<font style="font-size:0">a' * 1000,
        "As many misnested tags as fit in 64 KiB": html + misnested[:65_000],
        "A header of a million fields": b"a: b\r\n" * 1_000_000 + b"\r\nbody",
        HUGE: mail[HUGE][0],
    }
    port, rows = server.ports["spamd"], []
    for name, message in costly.items():
        waits: list[float] = []
        with ThreadPoolExecutor(1) as other_client:
            theirs = other_client.submit(load, Spamd, port, [message], bench.scaled(10), 1)
            while not (waits and theirs.done()):
                waits += load(Spamd, port, mail[SMALL], 20, 1).waits
        rows.append((name, duration(min(theirs.result().waits)), duration(max(waits))))
    note = "One client sends 5 KB mail while another sends costly mail. The server has one core."
    print_table("Waiting for others", ["The other's mail", "Its time", "Longest wait"], rows, note)


def _memory(bench: Bench, server: Server, messages: Sequence[bytes]) -> None:
    shares = [(Spamd, "spamd", 14_000), (Milter, "milter", 3000), (Smtp, "smtp", 3000)]
    sent, rows = 0, []
    for _ in range(5):
        for client, port, count in shares:
            if port in server.ports:
                load(client, server.ports[port], messages, bench.scaled(count), CLIENTS)
                sent += bench.scaled(count)
        rows.append((f"{sent:,}", f"{server.megabytes():.1f} MB"))
    note = "All of a one-worker server, with the mapped model, over all three protocols."
    print_table("Memory", ["Messages", "Memory"], rows, note)
