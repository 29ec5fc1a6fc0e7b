"""Write a site's databases with whichever crmpy is installed, for a release's archive.

    cd "$(mktemp -d)" && cp ~/crmpy/tests/letters.py ~/crmpy/tests/stored/make_site.py .
    python make_site.py && tar cJf ~/crmpy/tests/stored/site-N.tar.xz -C site .

It needs redis-server.
"""

import json
import subprocess
import time
from base64 import b64encode
from pathlib import Path

from letters import SMALL, configure, lessons, letter
from valkey import Valkey

from crmpy import Filter, fleet

SITE = Path("site").absolute()


def tagged(number):
    return letter(number, False).replace(b"Subject: ", b"Subject: [EXTERNAL] ")


def train(db, recipe, settings=""):
    """30 of each class that are evicted, and 10 that are kept; one more ham of each is tagged."""
    Filter.create(db, recipe).close()
    path = db / "crmpy.toml"
    configure(db, '# Ours.\ndeny = ["bad.example"]\nledger_megabytes = 0')
    for count, start, number in (30, 0, 500), (10, 30, 501):
        with Filter.open(db) as shared:
            shared.submit(lessons(count, start))
            shared.train(tagged(number), spam=False)
            if recipe.classifier == "fused":
                shared.for_user("ann").train(letter(number + 200, True), spam=False)
                shared.for_user("bob").train(letter(number + 300, False), spam=True)
        path.write_text(path.read_text().replace("ledger_megabytes = 0", "ledger_megabytes = 1"))
    path.write_text(path.read_text() + settings)


def watch(db):
    for folder in "", ".Junk":
        for part in "cur", "new", "tmp":
            (SITE / "Maildir" / folder / part).mkdir(parents=True)
    (SITE / "Maildir/cur/1.host:2,S").write_bytes(letter(900, True))
    subprocess.run(["crmpy", "watch", "--once", "--db", db, SITE / "Maildir"], check=True)


def found_fleet(socket):
    """`ahead` founds it and trains on. `behind` has only the checkpoint."""
    table = f'[fleet]\nurl = "unix://{socket}"\n'
    train(SITE / "ahead", SMALL["fused"], table)
    fleet.sync(str(SITE / "ahead"))
    (SITE / "behind").mkdir()
    (SITE / "behind/crmpy.toml").write_text(f"ledger_megabytes = 1\n{table}")
    fleet.sync(str(SITE / "behind"))
    with Filter.open(SITE / "ahead") as ahead:
        ahead.submit(lessons(5, 40))
        ahead.for_user("cy").train(letter(702, True), spam=False)
    server = Valkey(unix_socket_path=socket)
    commands = [
        ["HSET", "{crmpy}:fleet", *sum(server.hgetall("{crmpy}:fleet").items(), ())],
        ["RPUSH", "{crmpy}:checkpoint", *server.lrange("{crmpy}:checkpoint", 0, -1)],
    ]
    for entry, parts in server.xrange("{crmpy}:stream"):
        commands.append(["XADD", "{crmpy}:stream", entry, *sum(parts.items(), ())])
    for token, number in server.zrange("{crmpy}:tokens", 0, -1, withscores=True):
        commands.append(["ZADD", "{crmpy}:tokens", b"%d" % number, token])
    encoded = [[*words[:2], *(b64encode(it).decode() for it in words[2:])] for words in commands]
    (SITE / "server.json").write_text(json.dumps(encoded))


def main():
    for name in "fused", "fused-sdm", "osb":
        train(SITE / name, SMALL[name])
    watch(SITE / "fused")
    command = ["redis-server", "--port", "0", "--save", "", "--unixsocket", "socket"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        while not Path("socket").exists():
            time.sleep(0.05)
        try:
            found_fleet(str(Path("socket").absolute()))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
