"""Real mail from many clients, while the next hop fails and the server is killed.

CRMPY_SOAK=1 runs it at full size.
"""

import itertools
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor

from tests.server.mail import AWKWARD
from tests.server.support import (
    Client,
    Server,
    free_port,
    is_listening,
    wait_until,
    with_crlf,
    without_status,
)

MESSAGES, CLIENTS, ROUNDS = (10_000, 50, 6) if os.environ.get("CRMPY_SOAK") else (600, 20, 1)


def test_every_accepted_message_arrives_unchanged(serve, hop, real_mail):
    port = free_port()
    arguments = ("--smtp", port, "--relay", hop.port, "--workers", 2, "--relay-timeout", 1)
    servers = [serve(*arguments)]
    numbers, accepted, failures = itertools.count(), set(), []

    def message(number):
        text = re.sub(rb"\A(From .*\n)?", b"", real_mail[number % len(real_mail)][0])
        # Half keep the bare line feeds that they were stored with.
        text = (text if number % 2 else with_crlf(text)) + b"\r\n"
        return text + (AWKWARD[number // 3 % len(AWKWARD)] if number % 3 == 0 else b"")

    def envelope(number):
        sender = b"<>" if number % 5 == 0 else b"<a@example.com>"
        return sender, [b"<%d@example.org>" % number, *[b"<copy@example.org>"] * (number % 2)]

    def wanted(number):
        return (number < MESSAGES or troubles) and time.monotonic() < deadline

    def keep_sending():
        """Like an MTA, it keeps a message until it has had a 250 for it."""
        number = next(numbers)
        while wanted(number):
            try:
                with Client(port) as client:
                    while (reply := client.send(message(number), *envelope(number)))[:3] == b"250":
                        accepted.add(number)
                        if not wanted(number := next(numbers)):
                            return
                    failures.append(reply[:3])
            except OSError:
                failures.append(b"")
            time.sleep(0.1)

    def answering(answer):
        def trouble():
            seen, hop.answer = len(failures), answer
            wait_until(lambda: len(failures) >= seen + CLIENTS)
            hop.answer = lambda line: None

        return trouble

    def stop_the_next_hop():
        hop.stop()
        time.sleep(0.3)
        hop.restart()

    def restart(stop):
        stop(servers[-1])
        wait_until(lambda: not is_listening(port))
        servers.append(serve(*arguments))

    troubles = ROUNDS * [
        stop_the_next_hop,
        answering(lambda line: time.sleep(2.5) if line == b"." else None),
        answering(lambda line: b"451 later" if line == b"." else None),
        answering(lambda line: b"550 no" if line.startswith(b"RCPT") else None),
        answering(lambda line: b"" if line == b"." else None),
        lambda: restart(Server.kill),
        lambda: restart(Server.stop),
    ]
    deadline = time.monotonic() + 240
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_sending) for _ in range(CLIENTS)]
        share = MESSAGES // (len(troubles) + 3)
        while troubles:
            goal = len(accepted) + share
            wait_until(lambda goal=goal: len(accepted) >= goal)
            troubles[0]()
            del troubles[0]
        for client in clients:
            client.result()

    assert accepted >= set(range(MESSAGES))
    assert {b"451", b"550", b""} <= set(failures) <= {b"451", b"550", b"", b"421"}
    assert not any("classifier failed" in server.log for server in servers)
    arrived = set()
    for mail in list(hop.mail):
        number = int(re.match(rb"RCPT TO:<(\d+)@", mail.commands[1])[1])
        sender, recipients = envelope(number)
        assert mail.commands == [b"MAIL FROM:" + sender, *(b"RCPT TO:" + it for it in recipients)]
        assert without_status(mail.data) == with_crlf(message(number))
        arrived.add(number)
    assert arrived >= accepted
    print(
        f"{len(accepted)} accepted, {len(failures)} retries, {len(hop.mail) - len(arrived)} twice"
    )
