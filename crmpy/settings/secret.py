"""Passwords, from wherever they are kept."""

from crmpy.errors import SettingsError, describe


def first_line(data: bytes, source: str) -> str:
    """The password is the first line that is not empty, as in `pass`. Its spaces count."""
    try:
        lines = data.decode("utf-8-sig").replace("\r", "\n").split("\n")
    except UnicodeDecodeError:
        raise SettingsError(f"{source}: the password is not UTF-8") from None
    if password := next(filter(str.strip, lines), None):
        return password
    raise SettingsError(f"{source}: the password is empty")


def read_password(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return first_line(file.read(1 << 16), path)
    except OSError as error:
        raise SettingsError(describe(error)) from None
