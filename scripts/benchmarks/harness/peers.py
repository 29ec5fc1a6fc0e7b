"""Driving bogofilter and CRM114. Scores are turned to run as pR does: higher is better mail."""

import subprocess
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from benchmarks.harness.stopwatch import Command
from benchmarks.harness.workloads import Workload
from crmpy import Recipe

# The filters that the accuracy tables compare, and the program that each needs.
PEERS = {"bogofilter": "bogofilter", "CRM114 OSB": "crm", "CRM114 OSBF": "crm"}
# bogofilter's exit code is its verdict.
BOGOFILTER_VERDICTS = (0, 1, 2)

_CRM_LOOP = """window
isolate (:line: :text: :stats:)
{{
    input <byline> (:line:)
    match [:line:] (:: :path:) /^(.+)$/
    input [:*:path: 0 16000] (:text:)
    {body}
    liaf
}}
"""
_CRM_SCORE = """{{
        classify <{flags}> (nonspam.css | spam.css) (:stats:) [:text:]
    }}
    match [:stats:] (:: :pr:) /pR: *([[:graph:]]+)/
    output /:*:pr:\\n/"""
# After each score, the driver answers with the message's class and the other, or with a dash.
_CRM_LEARN = """
    input <byline> (:line:)
    {{
        match [:line:] (:: :own: :other:) /^(.+) (.+)$/
        learn <{flags}> (:*:own:.css) [:text:]
        {refute}
    }}"""
# Winnow's weights would only grow, and in the end overflow.
_WINNOW_REFUTE = "learn <winnow microgroom refute> (:*:other:.css) [:text:]"

# Whether to learn a message, given its score and whether it is spam.
Learns = Callable[[float, bool], bool]


class Bogofilter:
    """A new word list in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.command("-n").output()

    def command(self, *options: str, stdin: Path | None = None) -> Command:
        arguments = ["bogofilter", "-C", "-d", str(self.folder), *options]
        return Command(arguments, stdin, exit_codes=BOGOFILTER_VERDICTS)

    def train(self, classes: Mapping[bool, Workload]) -> None:
        """Learn in bulk. The spam is under True."""
        for spam, mail in classes.items():
            self.command("-s" if spam else "-n", "-b", stdin=mail.listing).output()

    def bulk(self, mail: Workload) -> Command:
        return self.command("-T", "-b", stdin=mail.listing)

    def scores(self, mail: Workload) -> list[float]:
        printed = self.command("-TT", "-b", stdin=mail.listing).output()
        return [-float(line.split()[-1]) for line in printed.splitlines()]

    def online(
        self, lessons: Iterable[tuple[Path, bool]], learns: Learns | None = None
    ) -> list[float]:
        """Score each file, then learn it. By default every one is learned."""
        scores = []
        for path, spam in lessons:
            scores.append(-float(self.command("-TT", stdin=path).output()))
            if not learns or learns(scores[-1], spam):
                self.command("-s" if spam else "-n", stdin=path).output()
        return scores


class Crm114:
    """New spam.css and nonspam.css in `folder`. It sees a message's first 16,000 raw bytes."""

    def __init__(self, folder: Path, classifier: str) -> None:
        self.folder = folder
        self.flags = f"{classifier} {Recipe(classifier).flags}"
        self._thickness = {"osb": 5, "winnow": 0.1}.get(classifier, 20)
        refute = _WINNOW_REFUTE if classifier == "winnow" else ""
        for name, body in ("score.crm", _CRM_SCORE), ("online.crm", _CRM_SCORE + _CRM_LEARN):
            steps = body.format(flags=self.flags, refute=refute)
            (folder / name).write_text(_CRM_LOOP.format(body=steps))
        for name in "spam.css", "nonspam.css":
            Command(["crm", f"-{{ learn <{self.flags}> ({name}) }}"], cwd=folder).output()

    def bulk(self, mail: Workload) -> Command:
        """One process that prints the pR of each file."""
        return Command(["crm", "score.crm"], mail.listing, self.folder)

    def online(
        self, lessons: Iterable[tuple[Path, bool]], learns: Learns | None = None
    ) -> list[float]:
        """Score each file, then learn it. By default, only if it was on or near the wrong side."""
        scores = []
        pipe = subprocess.PIPE
        with subprocess.Popen(
            ["crm", "online.crm"], 1, stdin=pipe, stdout=pipe, cwd=self.folder, text=True
        ) as crm:
            assert crm.stdin
            assert crm.stdout
            for path, spam in lessons:
                print(path, file=crm.stdin)
                scores.append(pr := float(crm.stdout.readline()))
                learn = learns(pr, spam) if learns else (-pr if spam else pr) < self._thickness
                print(
                    ("spam nonspam" if spam else "nonspam spam") if learn else "-", file=crm.stdin
                )
        return scores


def new_peer(name: str, folder: Path) -> Bogofilter | Crm114:
    """One of PEERS, untrained."""
    return Bogofilter(folder) if name == "bogofilter" else Crm114(folder, name.split()[1].lower())
