"""The errors that users see. Each message is one line that names the thing and the cause."""

import os


class CrmpyError(Exception):
    """Any failure that crmpy expects. `exit_code` is from sysexits.h."""

    exit_code = os.EX_SOFTWARE


class InputError(CrmpyError):
    """Mail, a corpus or a dump cannot be used."""

    exit_code = os.EX_DATAERR


class SettingsError(CrmpyError):
    """A setting is wrong, or settings do not go together."""

    exit_code = os.EX_CONFIG


class DatabaseError(CrmpyError):
    """A database or one of its files is missing, damaged or cannot be written."""

    exit_code = os.EX_IOERR


class UnavailableError(CrmpyError):
    """A server or an optional package that the job needs is not there."""

    exit_code = os.EX_UNAVAILABLE


def missing_extra(extra: str) -> UnavailableError:
    return UnavailableError(
        f"this needs crmpy's '{extra}' extra: in crmpy's source folder, "
        f"run pipx install --force '.[{extra}]', or with pip, pip install '.[{extra}]'"
    )


def printable(text: str) -> str:
    """Text from mail or a file name, made safe for one line of a terminal or a log."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def describe(error: BaseException) -> str:
    """One line for a person."""
    if isinstance(error, OSError) and error.strerror:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        return printable(where + error.strerror)
    if isinstance(error, CrmpyError):
        return printable(str(error))
    return printable(f"{type(error).__name__}: {error}")
