"""A mailfilter.cf, its lists of regexes and a message, from a grammar."""

import tempfile
from contextlib import suppress
from pathlib import Path

from crmpy import CrmpyError
from crmpy.mailfilter.mailfilter_cf import read_crm114_settings
from crmpy.mailfilter.priority import priority_pr
from crmpy.mailfilter.script_text import reaver_text, trainer_text
from tests.mail.grammars import damaged, encoded, many, nested, run_of

_ATOMS = [
    *"aab@. ", "[a-z]", "[^a]", "[[:graph:]]", "[]a]", r"\w", r"\S", r"\x41", r"\x{41}", r"\.",
    "^", "$", r"\<", r"\b", r"\Qa.\E", "From: ",
]  # fmt: skip
_ODD = [*"()[]{}|\\*", "(?i)", "(?", "[[:a:]]", "[z-a]", r"\1", "{2,1}", "{999}", "\udcff", r"\x{"]
_REPEATS = ["", "", "", "", "*", "+", "?", "*?", "{2}", "{1,9}", "{,255}", "{3,}"]
_TEXT = [
    *"ab@. \n=!", "From: ", "QUJD", "QUJD" * 19 + "\n", "QQ==\n", "\r\n", "\udcff",
    "Content-Transfer-Encoding: base64\n\n",
]  # fmt: skip
_SETTINGS = [
    ":decision_length: /§/", ":good_threshold: /1e999/", ":thick_threshold: /x/", ":clf: /osbf/",
    ":do_base64: /no/", "# :a: /b/", ":a§:", "\ufeff", ":lcr: //",
]  # fmt: skip


def _regex(draw, depth=2):
    def piece():
        if draw.random() < 0.02:
            return draw.choice(_ODD)
        if depth and draw.random() < 0.25:
            branches = [_regex(draw, depth - 1) for _ in range(draw.randint(1, 3))]
            return f"({'|'.join(branches)}){draw.choice(_REPEATS)}"
        return draw.choice(_ATOMS) + draw.choice(_REPEATS)

    if draw.random() < 0.01:
        return nested(draw, "(", "a", ")" + draw.choice(_REPEATS), 3000)
    return "".join(piece() for _ in range(draw.randint(1, 4)))


def home(draw):
    """The settings, the rewrites, the priority list and a message, parted by NULs."""
    settings = ":clf: /osb unique/\n:rewrites_enabled: /yes/\n:do_base64: /yes/\n"
    settings += f":mime_decoder: /base64 -d/\n:lcr: /{_regex(draw, 0)}/\n"
    settings += many(draw, draw.choice(_SETTINGS) + "\n", 90_000) * (draw.random() < 0.3)
    arrow = draw.choice([">->", ">-->"])
    rewrites = f"{_regex(draw)}{arrow}{run_of(draw, _TEXT[:4], 9)}\n" * draw.randrange(2)
    priorities = f"{draw.choice('+-')}{_regex(draw)}\n" * draw.randrange(2)
    files = [
        damaged(draw, encoded(it)).replace(b"\0", b"") for it in (settings, rewrites, priorities)
    ]
    return b"\0".join([*files, encoded(run_of(draw, _TEXT, draw.choice([900, 9000, 300_000])))])


def read_home(data):
    *files, message = data.split(b"\0", 3)
    with tempfile.TemporaryDirectory() as folder, suppress(CrmpyError):
        for name, text in zip(
            ("mailfilter.cf", "rewrites.mfp", "priolist.mfp"), files, strict=True
        ):
            Path(folder, name).write_bytes(text)
        settings = read_crm114_settings(folder)
        (reaver_text if len(message) % 2 else trainer_text)(message, settings)
        priority_pr(message, settings.priority_list)
