"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from crmpy.settings import recipe

Decorated = TypeVar("Decorated", bound=Callable[..., Any])


def _or_given_before_the_command(ctx: click.Context, _: click.Parameter, db: str | None) -> object:
    return ctx.find_root().params.get("db") if db is None else db


db_option = click.option(
    "--db",
    metavar="DIR",
    type=click.Path(),
    callback=_or_given_before_the_command,
    help="The database. Default: $CRMPY_DB, else $XDG_DATA_HOME/crmpy.",
)
user_option = click.option("--user", metavar="NAME", help="One user's layer over the database.")
attached_option = click.option(
    "--attached", is_flag=True, help="Take the messages attached to each one, not the wrapper."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
paths_argument = click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path())


def recipe_options(command: Decorated) -> Decorated:
    """`init`'s options. Take them as **choices and pass them through `given`."""

    def one_of(name: str, choices: tuple[str, ...], text: str) -> Callable[[Decorated], Decorated]:
        return click.option(name, type=click.Choice(choices, case_sensitive=False), help=text)

    options = (
        one_of("--classifier", recipe.CLASSIFIERS, "Default: fused."),
        one_of("--hash", recipe.HASHES, "How tokens combine into a feature's key."),
        one_of("--token-hash", recipe.TOKEN_HASHES, "How a token is hashed."),
        one_of("--store", recipe.STORES, "Bucket files, or sparse distributed memory."),
        click.option("--buckets", type=int, metavar="N", help="The size of the store."),
        click.option("--flags", metavar="WORDS", help="CRM114's: unique, unigram, microgroom."),
        click.option(
            "--numeric/--no-numeric",
            default=None,
            help="Scatter-coded numeric features. Default: on for fused only.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def given(choices: dict[str, Any]) -> dict[str, Any]:
    """The options that the user typed, as keywords for Recipe."""
    return {key: value for key, value in choices.items() if value is not None}
