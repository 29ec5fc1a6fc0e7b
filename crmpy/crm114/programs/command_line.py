"""crm's command line: its own options, a script's name and the script's flags, in any order."""

import os

from crmpy.settings.recipe import MOST_BUCKETS

REAVER, FILTER, TRAINER = "mailreaver.crm", "mailfilter.crm", "mailtrainer.crm"
SCRIPTS = (REAVER, FILTER, TRAINER)
HELP, VERSION, BARE_VERSION = "-h", "-v", "-{output/:*:_crm_version:/}"

# They trace or size crm's interpreter, which changes no result.
_IDLE = ("--", "-e", "-p", "-t", "-T")
_IDLE_WITH_VALUE = ("-P", "-l", "-w")


class CommandLine:
    """Reading one never fails, so that a message can be passed on whatever `problem` it has."""

    def __init__(self, arguments: list[str]) -> None:
        called_as = os.path.basename(arguments[0])
        self.script = called_as if called_as in SCRIPTS else ""
        self.flags: dict[str, str] = {}
        self.directory = ""
        self.buckets = 0
        self.problem = ""
        words = iter(arguments[1:])
        for word in words:
            if word in ("-u", "-s", "-S", *_IDLE_WITH_VALUE):
                self._read_option(word, next(words, ""))
            elif word in (HELP, "--help", VERSION, "--version"):
                self.script = HELP if "h" in word else VERSION
            elif word in _IDLE:
                continue
            elif word.startswith("--"):
                name, equals, value = word[2:].partition("=")
                self.flags[name] = value if equals else "SET"
            elif word.startswith("-{"):
                self.script = "".join(word.split())
            elif word.startswith("-"):
                self.problem = f"crm's option {word} is not supported"
            elif not self.script:
                self.script = os.path.basename(word)
        if not self.script:
            self.problem = f"name one of {', '.join(SCRIPTS)}; see --help"
        elif self.script not in (*SCRIPTS, HELP, VERSION, BARE_VERSION):
            self.problem = (
                f"cannot run {self.script}: the CRM language is not supported, "
                f"only the command lines of {', '.join(SCRIPTS)}"
            )

    @property
    def prints_message(self) -> bool:
        """Not for a caller that asks for a score: it would look for one in whatever we print."""
        return "stats_only" not in self.flags and not (
            "report_only" in self.flags and self.script != FILTER
        )

    def _read_option(self, option: str, value: str) -> None:
        if not value:
            self.problem = f"{option} needs a value"
        elif option == "-u":
            self.directory = value
        elif option in ("-s", "-S"):
            size = int(value) if value.isdecimal() and len(value) < 12 else 0
            self.buckets = (1 << (size - 1).bit_length()) + 1 if option == "-S" else size
            if not 16 <= self.buckets <= MOST_BUCKETS:
                self.problem = f"{option} takes from 16 to {MOST_BUCKETS} buckets, not {value}"
