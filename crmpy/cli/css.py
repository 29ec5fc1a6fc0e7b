"""`crmpy css`: CRM114's classifiers and utilities, on files named one by one."""

import os
import sys
from typing import Any, BinaryIO

import click

from crmpy.cli.options import Decorated, given
from crmpy.crm114.programs.utilities import dumps, tables, text
from crmpy.errors import printable
from crmpy.settings import recipe

FILE = click.Path(readable=False)
buckets_option = click.option(
    "--buckets", type=int, metavar="N", help="The size of the file, if it has to be made."
)


def text_options(command: Decorated) -> Decorated:
    options = (
        click.option(
            "--flags",
            required=True,
            metavar="WORDS",
            help="As in CRM114: osb, markovian, osbf or winnow; unique, unigram, microgroom.",
        ),
        click.option("--token-pattern", metavar="REGEX", help="Default: [[:graph:]]+"),
        click.option("--hash", type=click.Choice(recipe.HASHES), help="Default: h1h2."),
        click.option(
            "--token-hash", type=click.Choice(recipe.TOKEN_HASHES), help="Default: strnhash."
        ),
        click.option("--store", type=click.Choice(recipe.STORES), help="Default: css."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def _print(output: str) -> None:
    sys.stdout.buffer.write(os.fsencode(output))


@click.group("css")
def command() -> None:
    """Work on CRM114's files, one by one.

    \b
    Examples:
      crmpy css learn --flags "osb unique microgroom" spam.css < text
      crmpy css classify --flags "osb unique microgroom" good.css --against spam.css < text
      crmpy css info spam.css
    """


@command.command()
@text_options
@buckets_option
@click.argument("file", type=FILE)
def learn(file: str, flags: str, **choices: Any) -> None:
    """Learn standard input into FILE.

    A missing FILE is made. With the flag refute, the text is taken out instead.

    \b
    Examples:
      crmpy css learn --flags "osb unique microgroom" spam.css < text
      crmpy css learn --flags "osb unique microgroom refute" spam.css < text
    """
    text.learn(sys.stdin.buffer, file, flags, given(choices))


@command.command()
@text_options
@click.option(
    "--against", multiple=True, type=FILE, metavar="FILE", help="A file after CRM114's bar."
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
def classify(files: tuple[str, ...], against: tuple[str, ...], flags: str, **choices: Any) -> None:
    """Print CRM114's statistics for standard input.

    \b
    Example:
      crmpy css classify --flags osbf good.cfc --against spam.cfc < text
    """
    _print(text.classify(sys.stdin.buffer, files, against, flags, given(choices)))


@command.command()
@click.option("--brief", "-b", is_flag=True, help="Leave out the histogram of values.")
@click.argument("file", type=FILE)
def info(file: str, brief: bool) -> None:
    """Report on FILE, as cssutil and osbf-util do.

    \b
    Example:
      crmpy css info --brief spam.css
    """
    from crmpy.crm114.programs.utilities.report import report  # It brings numpy.

    _print(report(file, histogram=not brief))


@command.command()
@click.argument("file", type=FILE)
def dump(file: str) -> None:
    """Print FILE as text, a line for each bucket.

    \b
    Example:
      crmpy css dump spam.css > spam.csv
    """
    sys.stdout.buffer.writelines(dumps.dump(file))


@command.command()
@click.argument("file", type=FILE)
@click.argument("source", metavar="[DUMP]", type=click.File("rb", lazy=True), default="-")
def restore(file: str, source: BinaryIO) -> None:
    """Make a new FILE from DUMP, or from standard input.

    \b
    Example:
      crmpy css restore copy.css spam.csv
    """
    dumps.restore(file, source, "standard input" if source.name == "-" else source.name)


@command.command()
@click.argument("first", type=FILE)
@click.argument("second", type=FILE)
def diff(first: str, second: str) -> None:
    """Say how alike two OSB or Markovian files are.

    \b
    Example:
      crmpy css diff nonspam.css spam.css
    """
    _print(tables.differences(first, second))


@command.command()
@buckets_option
@click.argument("target", type=FILE)
@click.argument("source", type=FILE)
def merge(target: str, source: str, buckets: int | None) -> None:
    """Add SOURCE's counts to TARGET, for OSB or Markovian.

    \b
    Examples:
      crmpy css merge spam.css other/spam.css
      crmpy css merge --buckets 2097153 larger.css spam.css
    """
    click.echo(printable(tables.merge(target, source, buckets or 0)), err=True)
