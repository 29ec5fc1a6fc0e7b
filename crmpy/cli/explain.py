import json
from itertools import islice
from textwrap import fill

import click

from crmpy.cli.options import db_option, json_option, user_option
from crmpy.cli.reading import Skips
from crmpy.errors import InputError, printable
from crmpy.filter import Filter
from crmpy.guard.isolation import Failure, Watch, run_watched
from crmpy.mail.stores.mailboxes import read_mail
from crmpy.verdict import BY_SCORE, Evidence, Verdict, unscored

LONGEST_TEXT = 60
# Evidence from these sources is in sentences, which are shown whole under a heading.
HEADINGS = {"site": "The site", "familiarity": "Training", "passage": "Passage", "sender": "Sender"}
SENTENCES_SHOWN = 6


def _one_message(path: str) -> tuple[str, bytes]:
    skips = Skips()
    found = list(islice(read_mail([path], skips), 2))
    skips.finish(len(found), (path,))
    if len(found) > 1:
        where = "standard input" if path == "-" else printable(path)
        raise InputError(f"{where} holds more than one message, and explain takes one")
    return found[0]


def _guarded(spam_filter: Filter, message: bytes) -> tuple[Verdict, list[Evidence]]:
    def work(watch: Watch) -> tuple[Verdict, list[Evidence]]:
        watch.start(0, len(message))
        return spam_filter.classify(message), spam_filter.explain(message)

    spam_filter.prepare()
    if isinstance(result := run_watched(work), Failure):
        raise InputError(unscored(result.reason).reason)
    return result


def _by_source(evidence: list[Evidence]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for piece in evidence:
        totals[piece.source] = totals.get(piece.source, 0.0) + piece.weight
    return dict(sorted(totals.items(), key=lambda item: -abs(item[1])))


def _print_table(verdict: Verdict, summary: str, evidence: list[Evidence], top: int) -> None:
    reason = f" ({printable(verdict.reason)})" if verdict.reason else ""
    click.echo(f"{verdict.label}, pR {verdict.pr:.2f}{reason}")
    for sentence in filter(None, ["" if verdict.reason else summary, verdict.note]):
        click.echo(fill(printable(f"{sentence[0].upper()}{sentence[1:]}."), 100))
    if not evidence:
        click.echo("Nothing in this message has been learned.")
        return
    if verdict.decided_by != BY_SCORE:
        click.echo("The evidence below did not decide this verdict.")
    click.echo()
    totals = islice(_by_source(evidence).items(), 6)
    click.echo("By source: " + ", ".join(f"{printable(name)} {pr:+.2f}" for name, pr in totals))
    for source, heading in HEADINGS.items():
        if sentences := [piece for piece in evidence if piece.source == source]:
            click.echo(f"\n{heading}:")
        for piece in sentences[:SENTENCES_SHOWN]:
            start = f"{piece.weight:+9.3f}  " if piece.weight else " " * 11
            click.echo(
                fill(printable(piece.text), 100, initial_indent=start, subsequent_indent=" " * 11)
            )
    evidence = [piece for piece in evidence if piece.source not in HEADINGS]
    for title, sign in ("spam", -1), ("good mail", 1):
        side = [piece for piece in evidence if sign * piece.weight > 0]
        click.echo(f"\nFor {title}:" if side else f"\nNothing for {title}.")
        for piece in side[:top]:
            text = printable(piece.text[:LONGEST_TEXT])
            click.echo(f"{piece.weight:+9.3f}  {printable(piece.source):12} {text}")
        if rest := side[top:]:
            click.echo(f"{sum(piece.weight for piece in rest):+9.3f}  {len(rest):,} more")


@click.command("explain")
@json_option
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    default=12,
    help="How many to show for each side. Default: 12. JSON has them all.",
)
@db_option
@user_option
@click.argument("path", type=click.Path(), default="-")
def command(as_json: bool, top: int, db: str | None, user: str | None, path: str) -> None:
    """Say why one message got its verdict, and show the evidence.

    Each weight is a share of the pR: positive speaks for good mail. With no PATH, standard input.

    \b
    Examples:
      crmpy explain message.eml
      crmpy explain --json < message.eml
    """
    with Filter.open(db, user) as spam_filter:
        source, message = _one_message(path)
        verdict, evidence = _guarded(spam_filter, message)
    summary = next((piece.text for piece in evidence if piece.source == "reason"), "")
    evidence = [piece for piece in evidence if piece.source != "reason"]
    if not as_json:
        _print_table(verdict, summary, evidence, top)
        return
    result: dict[str, object] = {"source": source, "verdict": verdict.label, "pr": verdict.pr}
    if verdict.reason:
        result["reason"] = verdict.reason
    if summary := verdict.reason or summary:
        result["summary"] = summary
    if verdict.note:
        result["note"] = verdict.note
    result["evidence"] = [
        {"source": piece.source, "text": piece.text, "weight": piece.weight} for piece in evidence
    ]
    click.echo(json.dumps(result))
