"""Running one script. Whatever goes wrong, a message that came in goes out again."""

from __future__ import annotations

import errno
import os

from crmpy import __version__
from crmpy.crm114.programs.command_line import (
    BARE_VERSION,
    REAVER,
    SCRIPTS,
    TRAINER,
    VERSION,
    CommandLine,
)
from crmpy.crm114.programs.installation import CRM_VERSION, Installation, warn, write_all
from crmpy.errors import InputError
from crmpy.guard import rescue
from crmpy.guard.child import stop_timer
from crmpy.mail.splice import without_verdict

_FAULT = 1
_TRAINING_FLAGS = {"good", "spam", "learnnonspam", "learnspam", "learnfile"}

_HELP = """\
Usage: crmpy-crm [-u DIR] [-s BUCKETS] SCRIPT [FLAGS]

Stands in for CRM114's crm running one of its mail scripts, on the same files.
A symlink named after a script runs that script.

Every script:  --fileprefix=DIR/  --config=FILE

mailreaver.crm < MESSAGE      add a verdict, or learn
  --good  --spam  --stats_only  --report_only  --dontstore

mailfilter.crm < MESSAGE      the same, with the older headers
  --learnnonspam  --learnspam  --learnfile=NAME  --force  --unlearn  --stats_only

mailtrainer.crm --good=DIR/ --spam=DIR/      learn from folders, one message a file
  --repeat=N  --streak=N  --thick=T  --random  --reload  --worst=N
  --validate=REGEX  --goodcss=FILE  --spamcss=FILE  --collapse  --report_header=TEXT

Examples:
  crmpy-crm -u ~/.crm114 mailreaver.crm < message.eml
  crmpy-crm -u ~/.crm114 mailreaver.crm --spam < message.eml
  crmpy-crm -u ~/.crm114 mailtrainer.crm --good=ham/ --spam=junk/
"""


def run(arguments: list[str]) -> int:
    line = CommandLine(arguments)
    if not line.problem and line.script not in SCRIPTS:
        version = f" This is crmpy {__version__}, standing in for CRM114, version {CRM_VERSION}\n"
        answers = {VERSION: version, BARE_VERSION: CRM_VERSION}
        return _finish(line, answers.get(line.script, _HELP).encode(), os.EX_OK)
    message, fault_code = b"", _FAULT
    try:
        if line.script != TRAINER and not (line.problem and os.isatty(0)):
            with open(0, "rb", buffering=0, closefd=False) as source:
                message = source.read()
        if line.problem:
            raise InputError(line.problem)
        installation = Installation(line)
        fault_code = installation.exit_code("program_fault", _FAULT)
        if line.script != TRAINER:
            rescue.arm(b"", _after_fault(line, message), 0, False, fault_code)
        output, code = _run_script(installation, message)
    except BaseException as error:
        warn(error)
        output, code = _after_fault(line, message), fault_code
    stop_timer()
    rescue.disarm()
    return _finish(line, output, code)


def _after_fault(line: CommandLine, message: bytes) -> bytes:
    return without_verdict(message) if line.prints_message else b""


def _run_script(installation: Installation, message: bytes) -> tuple[bytes, int]:
    """A delivery loads only the script that it runs."""
    if installation.line.script == TRAINER:
        from crmpy.crm114.programs import mailtrainer

        mailtrainer.run(installation)
        return b"", os.EX_OK
    if installation.line.script == REAVER:
        from crmpy.crm114.programs import mailreaver

        return mailreaver.run(installation, message)
    from crmpy.crm114.programs import mailfilter

    return mailfilter.run(installation, message)


def _finish(line: CommandLine, output: bytes, code: int) -> int:
    try:
        write_all(1, output)
    except OSError as error:
        # Dovecot's antispam plugin trains with an output that is open for reading only.
        if error.errno != errno.EBADF or not line.flags.keys() & _TRAINING_FLAGS:
            warn(OSError(error.errno, error.strerror, "standard output"))
            return os.EX_TEMPFAIL
    return code
