"""One CRM114 directory, as a command line and its mailfilter.cf describe it."""

from __future__ import annotations

import os

from crmpy import __version__
from crmpy.errors import describe
from crmpy.mailfilter import mailfilter_cf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from crmpy.crm114.programs.command_line import CommandLine

RELEASE = "20100106-BlameMichelson"
CRM_VERSION = f"{RELEASE} ( crmpy {__version__} )"


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def write_private(path: str, data: bytes, mode: int) -> None:
    """`mode` is os.O_APPEND or os.O_EXCL."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | mode, 0o600)
    try:
        write_all(descriptor, data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        os.close(descriptor)


def warn(error: BaseException) -> None:
    try:
        write_all(2, f"crmpy-crm: {describe(error)}\n".encode(errors="replace"))
    except OSError:
        pass


class Installation:
    """Making one enters the directory that `-u` names."""

    def __init__(self, line: CommandLine) -> None:
        if line.directory:
            os.chdir(line.directory)
        self.line = line
        self.flags = line.flags
        self.prefix = line.flags.get("fileprefix", "")
        path = line.flags.get("config") or self.prefix + mailfilter_cf.FILE_NAME
        self.config = mailfilter_cf.MailfilterConfig(path)
        # As in CRM114, a flag such as --good_threshold counts only if the file does not set it.
        self.config.values = line.flags | self.config.values

    def setting(self, name: str) -> bytes:
        return os.fsencode(self.config.text(name))

    def exit_code(self, outcome: str, default: int = os.EX_OK) -> int:
        code = self.config.number(name := f"{outcome}_exit_code", default)
        if code not in range(256):
            raise self.config.refusal(name, "is not an exit code from 0 to 255")
        return int(code)

    def refuse_forwarding(self) -> None:
        if self.config.text("general_fails_to"):
            cause = "is not supported: empty it, and forward on X-CRM114-Status instead"
            raise self.config.refusal("general_fails_to", cause)

    def command_opening(self, message: bytes) -> bytes:
        """The words that begin a mailed command, if a password is set and the message has them."""
        opening = b"command %b " % (password := self.setting("spw"))
        return opening if password not in (b"", b"DEFAULT_PASSWORD") and opening in message else b""

    def rules(self, name: str) -> bytes:
        return mailfilter_cf.read_rules(self.prefix + name)

    def log(self, name: str, *parts: bytes) -> None:
        """Append to a file, if one is named. A log that fails does not hold up the mail."""
        try:
            if name:
                write_private(self.prefix + name, b"".join(parts), os.O_APPEND)
        except OSError as error:
            warn(error)
