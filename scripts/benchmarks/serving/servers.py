"""The servers that are compared, each on loopback with private settings."""

import http.client
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import pinned
from benchmarks.serving.clients import Spamd
from crmpy.errors import CrmpyError
from crmpy.lab.corpus import Labelled

# It gets uvloop too, and is spared the DNS look-up that it would make for each message.
_AIOSMTPD_PROXY = """
import asyncio, socket, sys, uvloop
from aiosmtpd.handlers import Proxy
from aiosmtpd.smtp import SMTP
socket.getfqdn = lambda *_: "proxy.example"
async def main(port, relay):
    listen = asyncio.get_running_loop().create_server
    server = await listen(lambda: SMTP(Proxy("127.0.0.1", relay)), "127.0.0.1", port)
    await server.serve_forever()
uvloop.run(main(*map(int, sys.argv[1:])))
"""

# crmpy without its guard: the worker judges each message itself.
_UNGUARDED = """
import sys
from crmpy import Filter, cli
from crmpy.server.examiner import Examiner
from crmpy.server.helpers.dispatcher import Dispatcher
from crmpy.server.options import ServerOptions
examiner = Examiner(Filter.open(sys.argv[sys.argv.index("--db") + 1]), ServerOptions())
async def examine(self, message, envelope):
    return examiner.examine([(message.read(), envelope)], Filter.classify_many)[0]
Dispatcher.examine = examine
cli.main()
"""

# Bayes alone: no rules, no modules, no maps, and a name server that is not there.
_RSPAMD = """
options {{
  filters = ""; pidfile = "{folder}/pid"; tempdir = "{folder}"; hs_cache_dir = "{folder}";
  disable_hyperscan = true; disable_monitoring = true;
  url_tld = "/usr/share/rspamd/effective_tld_names.dat";
  dns {{ nameserver = ["127.0.0.1:{nowhere}"]; }}
}}
logging {{ type = "file"; filename = "{folder}/log"; level = "notice"; }}
actions {{ reject = 100; add_header = 2; }}
group "statistics" {{ symbols {{ BAYES_SPAM {{ weight = 5; }} BAYES_HAM {{ weight = -3; }} }} }}
classifier "bayes" {{
  tokenizer {{ name = "osb"; }}
  backend = "redis"; servers = "127.0.0.1:{redis}"; new_schema = true;
  cache {{ backend = "redis"; }}
  min_tokens = 11; min_learns = 1;
  statfile {{ symbol = "BAYES_HAM"; spam = false; }}
  statfile {{ symbol = "BAYES_SPAM"; spam = true; }}
}}
worker "normal" {{ bind_socket = "127.0.0.1:{spamd}"; count = 1; }}
worker "controller" {{
  bind_socket = "127.0.0.1:{controller}"; count = 1; secure_ip = "127.0.0.1";
  stats_path = "{folder}/stats";
}}
worker "rspamd_proxy" {{
  bind_socket = "127.0.0.1:{milter}"; count = 1; milter = true;
  upstream "local" {{ default = true; self_scan = true; }}
}}
"""


@dataclass
class Server:
    ports: dict[str, int]
    pids: list[int]

    def _processes(self) -> list[Path]:
        family = list(self.pids)
        for pid in family:
            family += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return [Path(f"/proc/{pid}") for pid in family]

    def cpu_seconds(self) -> float:
        threads = [it for process in self._processes() for it in process.glob("task/*/schedstat")]
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def megabytes(self) -> float:
        """Resident in all its processes, with the pages that they share counted once."""
        rollups = [(process / "smaps_rollup").read_text() for process in self._processes()]
        return sum(int(it.partition("\nPss:")[2].split()[0]) for it in rollups) / 1024


def free_ports(*names: str) -> dict[str, int]:
    with ExitStack() as held:
        return {
            name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for name in names
        }


@contextmanager
def started(
    command: Sequence[object], port: int, folder: Path, cores: int | None = 1
) -> Iterator[int]:
    """Gives the process's id, once it listens on `port`."""
    log = folder / f"{port}.log"
    with pinned(cores), log.open("wb") as output:
        process = subprocess.Popen([*map(str, command)], stdout=output, stderr=output, cwd=folder)
    try:
        deadline = time.monotonic() + 60
        while not _is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise CrmpyError(f"{command[0]} did not start: {log.read_text()[-500:]}")
            time.sleep(0.05)
        yield process.pid
    finally:
        process.terminate()
        process.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def smtp_sink(folder: Path) -> Iterator[int]:
    """Postfix's test server, which takes mail and drops it. Gives its port."""
    port = free_ports("smtp")["smtp"]
    user = ["-u", "nobody"] if os.geteuid() == 0 else []
    command = ["smtp-sink", *user, "-h", "sink.example", f"127.0.0.1:{port}", 1024]
    with started(command, port, folder, cores=None):
        yield port


@contextmanager
def crmpy(folder: Path, db: Path, relay: int | None, guarded: bool = True) -> Iterator[Server]:
    """With its guard, it also answers spamc at folder/socket."""
    ports = free_ports("spamd", "milter", "http-scan", *["smtp"] * bool(relay))
    options = [f"--{name}={port}" for name, port in ports.items()]
    options += [f"--spamd={folder}/socket"] if guarded else []
    options += ["--no-pipe", *[f"--relay={relay}"] * bool(relay)]
    program = ["crmpy"] if guarded else [sys.executable, "-c", _UNGUARDED]
    with started([*program, "serve", "--db", db, *options], ports["milter"], folder) as pid:
        yield Server(ports, [pid])
    if "classifier failed" in (folder / f"{ports['milter']}.log").read_text():
        raise CrmpyError("the server passed some mail unjudged, so its times mean nothing")


@contextmanager
def for_the_pipe(folder: Path, db: Path) -> Iterator[Path]:
    """Gives its log. The port is only a way to see that it has started."""
    port = free_ports("spamd")["spamd"]
    with started(["crmpy", "serve", "--db", db, "--pipe", f"--spamd={port}"], port, folder):
        yield folder / f"{port}.log"


@contextmanager
def aiosmtpd(folder: Path, relay: int) -> Iterator[Server]:
    ports = free_ports("smtp")
    command = [sys.executable, "-c", _AIOSMTPD_PROXY, ports["smtp"], relay]
    with started(command, ports["smtp"], folder) as pid:
        yield Server(ports, [pid])


@contextmanager
def rspamd(folder: Path, training: Sequence[Labelled]) -> Iterator[Server]:
    ports = free_ports("spamd", "milter", "controller", "redis", "nowhere")
    (folder / "rspamd.conf").write_text(_RSPAMD.format(folder=folder, **ports))
    store = ["redis-server", "--bind", "127.0.0.1", "--port", ports["redis"], "--save", ""]
    places = [f"--var={name}={folder}" for name in ("DBDIR", "RUNDIR", "LOGDIR", "LOCAL_CONFDIR")]
    command = ["rspamd", "--no-fork", "--insecure", *places, "-c", folder / "rspamd.conf"]
    with (
        started(store, ports["redis"], folder) as redis,
        started(command, ports["controller"], folder) as pid,
    ):
        _train_rspamd(ports["controller"], training)
        with socket.create_connection(("127.0.0.1", ports["spamd"])) as asking:
            asking.sendall(Spamd.encode(training[0].message).replace(b"CHECK", b"SYMBOLS", 1))
            if b"BAYES_" not in asking.makefile("rb").read():
                raise CrmpyError("rspamd is not using its Bayes classifier")
        yield Server(ports | {"http-scan": ports["spamd"]}, [pid, redis])


def _train_rspamd(port: int, training: Iterable[Labelled]) -> None:
    for item in training:
        controller = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        controller.request("POST", "/learnspam" if item.spam else "/learnham", item.message)
        controller.getresponse().read()
        controller.close()
