"""Look for crashes and slow inputs: python -m tests.fuzz_grammars SECONDS [TARGET...]

Each target gets that much CPU time. What fails is saved in build/fuzz, named for its seed.
"""

import argparse
import faulthandler
import itertools
import random
import signal
import sys
import time
import traceback
from pathlib import Path

from crmpy.mail.identity.abridge import LONGEST, abridge
from crmpy.mail.identity.digest import identity
from crmpy.mail.mime.authentication import Authentication
from crmpy.mail.rules import ruling
from crmpy.mailfilter.posix_regex import MOST_SECONDS
from tests.accounts import grammar as imap
from tests.crm114 import grammar as mailfilter
from tests.fuzz_targets import default_model
from tests.mail import grammars, store_grammar
from tests.server import grammars as protocols

FINDINGS = Path("build/fuzz")
HANG_SECONDS = 20


def judge(message):
    """What a server does with each message."""
    assert abs(default_model().score(message)) < 1000
    ruling(message, ("example.org",), ("bücher.example", "Subject: x", "To: x"))
    Authentication(message)
    identity(message)


def keep(message):
    """What training adds, and the history for unsure mail."""
    assert len(abridge(message)) <= LONGEST


def any_message(draw):
    return draw.choice(MESSAGES)(draw)


MESSAGES = [
    grammars.selectors,
    grammars.css,
    grammars.html,
    grammars.header,
    grammars.mime,
    grammars.containers,
]
# By name: the function under test, the grammar of its input, and its CPU seconds for a megabyte.
TARGETS = {make.__name__: (judge, make, 0.05) for make in MESSAGES}
TARGETS["abridging"] = keep, any_message, 0.05
TARGETS |= {it.__name__: (it, make, 0.5) for it, make in store_grammar.GRAMMARS.items()}
TARGETS |= {name: (*pair, 0.5) for name, pair in protocols.GRAMMARS.items()}
TARGETS["imap"] = imap.read_replies, imap.replies, 0.5
# Each of the two lists may use up the time that its regexes are allowed.
TARGETS["mailfilter"] = mailfilter.read_home, mailfilter.home, 0.5 + 2 * MOST_SECONDS


def cpu_seconds(target, data):
    # The timer's signal ends the process, also inside compiled code.
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
    start = time.thread_time()
    try:
        target(data)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.thread_time() - start


def fuzz(name, seconds, first_seed):
    """The number of findings."""
    target, make, allowed = TARGETS[name]
    findings, slowest, inside = 0, (0.0, 0), 0.0
    start = time.process_time()
    for seed in itertools.count(first_seed):
        if time.process_time() - start > seconds:
            break
        data = make(random.Random(seed))
        (FINDINGS / f"{name}-last-seed").write_text(str(seed))
        try:
            taken = cpu_seconds(target, data)
            inside += taken
            if taken > min(allowed, slowest[0]):
                # Imports and a busy machine are no fault of the input's.
                taken = min(taken, cpu_seconds(target, data), cpu_seconds(target, data))
            slowest = max(slowest, (taken, seed))
            is_slow = taken > allowed * max(1, len(data) / grammars.LARGEST)
            fault = f"{taken * 1000:.0f} ms for {len(data)} bytes" if is_slow else ""
        except Exception:
            fault = traceback.format_exc()
        if fault:
            findings += 1
            (FINDINGS / f"{name}-{seed}").write_bytes(data)
            print(f"{name}-{seed}: {fault}", flush=True)
    print(
        f"{name}: {seed - first_seed} inputs in {seconds:.0f} s ({inside:.0f} s in the target),",
        f"{findings} findings; the slowest took {slowest[0] * 1000:.0f} ms (seed {slowest[1]})",
        flush=True,
    )
    return findings


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; by default all")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    given = parser.parse_args()
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
    FINDINGS.mkdir(parents=True, exist_ok=True)
    sys.exit(sum(fuzz(name, given.seconds, given.seed) for name in given.targets or TARGETS) > 0)
