"""What a fleet adds to training, with Redis on a Unix socket."""

import itertools
import shutil
import subprocess
import time
from pathlib import Path

from benchmarks.harness import Bench, Command, duration, print_table, race


def run(bench: Bench) -> None:
    if not (program := bench.program("redis-server")):
        return
    socket = bench.folder("redis") / "socket"
    arguments = [program, "--port", "0", "--save", "", "--unixsocket", str(socket)]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as server:
        try:
            while not socket.exists() and server.poll() is None:
                time.sleep(0.05)
            _measure(bench, socket)
        finally:
            server.terminate()


def _measure(bench: Bench, socket: Path) -> None:
    mail = bench.training_mail[False]
    alone, first, second = (bench.folder(name) for name in ("alone", "first", "second"))
    fleets = itertools.count()

    def start_afresh() -> None:
        table = f'[fleet]\nurl = "unix://{socket}"\nname = "{next(fleets)}"\n'
        for db in alone, first, second:
            shutil.rmtree(db)
            db.mkdir()
            (db / "crmpy.toml").write_text("" if db == alone else table)
        for db in alone, first:
            train(db, bench.training_mail[True].median()).seconds()

    def train(db: Path, source: Path) -> Command:
        return Command(["crmpy", "train", "--ham", "--db", db, source])

    def fall_behind() -> None:
        start_afresh()
        train(first, mail.folder).seconds()

    rows: list[list[str | None]] = []
    for job, source in ("one message", mail.median()), (f"{len(mail):,} messages", mail.folder):
        commands = {str(db): train(db, source) for db in (alone, first)}
        for command in commands.values():
            command.prepare = start_afresh
        rows.append([f"Train {job}", *(duration(it.seconds) for it in race(commands).values())])
    joining = race({"": Command(["crmpy", "sync", "--db", second], prepare=fall_behind)})[""]
    rows.append([f"A new host applies {len(mail):,} messages", None, duration(joining.seconds)])
    note = "One core for crmpy, one process for each job. Classifying is the same in a fleet."
    print_table("A fleet", ["Job", "Alone", "In a fleet"], rows, note)
