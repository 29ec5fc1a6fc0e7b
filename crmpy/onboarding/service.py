"""A systemd user unit that runs `crmpy watch`. It is only written: the user starts it."""

import os
import shutil
import stat
import sys
from collections.abc import Sequence

from crmpy.database.files import replace_file
from crmpy.errors import SettingsError
from crmpy.watch.options import AccountOptions

NAME = "crmpy-watch"
START_COMMAND = f"systemctl --user enable --now {NAME}"
_NOT_PRIVATE = stat.S_IRGRP | stat.S_IROTH
_UNIT = f"""\
# Written by crmpy setup. The accounts and their options are in the database's accounts.toml.
[Unit]
Description=crmpy: learn from moved mail, and file spam

[Service]
ExecStart={{command}}
Restart=on-failure
RestartSec=5min
# Trying a refused password again and again would get the account locked.
RestartPreventExitStatus={os.EX_CONFIG}
UMask=0077

[Install]
WantedBy=default.target
"""


def unit_path() -> str:
    configuration = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(configuration, "systemd", "user", f"{NAME}.service")


def has_systemd() -> bool:
    return bool(shutil.which("systemctl"))


def obstacle(accounts: Sequence[AccountOptions]) -> str | None:
    """Why a service could not follow these accounts. We never store a password ourselves."""
    for options in accounts:
        if options.is_imap and not options.has_stored_password:
            return (
                f"a service cannot ask for the password of {options.account}: "
                "give --password-command or --password-file"
            )
        if options.password_file and os.stat(options.password_file).st_mode & _NOT_PRIVATE:
            return f"others can read {options.password_file}: run chmod 600 on it"
    return None


def unit_text(arguments: Sequence[str]) -> str:
    # -P keeps the service's working directory, which is the home folder, off the import path.
    words = (sys.executable, "-P", "-m", "crmpy", *arguments)
    return _UNIT.format(command=" ".join(map(_quoted, words)))


def _quoted(word: str) -> str:
    """As systemd.service(5) reads a command line."""
    plain = bytes(byte for byte in range(ord("#"), 127) if chr(byte) not in "'\\;")
    escaped = "".join(chr(it) if it in plain else f"\\x{it:02x}" for it in os.fsencode(word))
    escaped = escaped.replace("%", "%%").replace("$", "$$").replace("\\x20", " ")
    return word if escaped == word and " " not in word else f'"{escaped}"'


def write_unit(arguments: Sequence[str]) -> str:
    """One that is there already may have been edited, or be another database's, so it stays."""
    path, text = unit_path(), unit_text(arguments).encode()
    if os.path.lexists(path):
        with open(path, "rb") as file:
            if file.read() != text:
                raise SettingsError(f"{path} exists, and differs: delete it to have a new one")
        return path
    os.makedirs(os.path.dirname(path), exist_ok=True)
    replace_file(path, text)
    return path
