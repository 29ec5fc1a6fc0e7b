"""What `train` and `forget` share."""

import click

from crmpy.cli.reading import Skips
from crmpy.gateways.teaching_terms import TeachingReply

attached_option = click.option(
    "--attached", is_flag=True, help="Take the messages attached to each one, not the wrapper."
)


def report(reply: TeachingReply, skips: Skips, paths: tuple[str, ...]) -> None:
    """Call it last: it raises if a file could not be read, or if there was no mail."""
    click.echo(reply.text(skips.left_out.total(), skips.count), nl=False)
    skips.finish(sum(reply.outcomes.values()), paths)
