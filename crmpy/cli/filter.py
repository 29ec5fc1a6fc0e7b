"""`crmpy filter`, as help and completion see it. `main` runs it without loading click."""

import click

from crmpy.cli.options import db_option, user_option


@click.command("filter")
@db_option
@user_option
def command(db: str | None, user: str | None) -> int:
    """Add X-CRM114-Status to the message on standard input.

    X-CRM114-* headers that it came with are removed; every other byte is kept. Any verdict
    exits 0. Any failure passes the message on unchanged and exits 75.

    \b
    Example, in a procmailrc:
      :0fwr
      | crmpy filter
    """
    from crmpy.gateways import pipe

    given = {"--db": db, "--user": user}
    return pipe.run([f"{name}={value}" for name, value in given.items() if value])
