"""Every classifier, hash scheme and store, on each kind of mail."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.harness import KINDS, Bench, Command, Comparison, Timing, duration, race, time_call
from benchmarks.harness.floor import Floor
from benchmarks.harness.peers import Bogofilter, Crm114
from benchmarks.harness.tables import US
from benchmarks.harness.workloads import Workload
from crmpy import Filter, Recipe
from crmpy.engines import file_names, has_outside_writers
from crmpy.errors import SettingsError
from crmpy.settings.recipe import CLASSIFIERS, HASHES

# Enough that starting a process is not most of the time, and few enough for every recipe.
COUNTS = {"small": 4000, "typical": 2000, "modern": 1000, "unfamiliar": 2000, "huge": 100}
TARGET = 2


def recipes() -> Iterator[Recipe]:
    """Each scheme on bucket files, and the usual one on sdm where that works."""
    for classifier in CLASSIFIERS:
        yield from (Recipe(classifier, scheme) for scheme in HASHES)
        with suppress(SettingsError):
            yield Recipe(classifier, store="sdm")


def run(bench: Bench) -> None:
    databases = _train(bench)
    for kind, count in COUNTS.items():
        mail = bench.mail(kind, count)
        table = Comparison(
            f"Classifying {KINDS[kind]}",
            f"For each of {len(mail):,} messages, on one core. `crmpy classify` is the whole "
            "process, start-up included, against bogofilter for fused and against `crm` with the "
            "same classifier for the rest. The API is `Filter.classify` on mail in memory. The "
            "floor is reading the bytes, plus one overlapped cache miss for each line of the "
            "store that the message's features occupy.",
            ["API", "Floor", "Command over floor"],
        )
        floor = Floor(mail)
        for classifier in CLASSIFIERS:
            family = [(recipe, db) for recipe, db in databases if recipe.classifier == classifier]
            ours = {
                str(recipe): Command(["crmpy", "classify", "--db", db, mail.folder])
                for recipe, db in family
            }
            name, peer = _peer(bench, family, mail)
            times = race({name: peer, **ours}, rounds=1, count=len(mail))
            rival = {name: times[name]} if peer else {}
            for recipe, db in family:
                command, least = times[str(recipe)], floor.seconds(recipe)
                api = duration(_classify_in_process(db, mail).seconds)
                above = f"{command.seconds / least:.1f}x"
                table.add(str(recipe), {US: command, **rival}, TARGET, api, duration(least), above)
        table.print()


def _peer(
    bench: Bench, family: list[tuple[Recipe, Path]], mail: Workload
) -> tuple[str, Command | None]:
    """`crm` reads a copy of our own files, so that both probe tables that are equally full."""
    for recipe, db in family:
        if has_outside_writers(recipe):
            if not bench.program("crm"):
                return "crm", None
            crm = Crm114(bench.folder("crm"), recipe.classifier)
            for name in file_names(recipe):
                shutil.copy(db / name, crm.folder)
            return "crm", crm.bulk(mail)
    return "bogofilter -b", bench.bogofilter.bulk(mail) if bench.bogofilter else None


def _classify_in_process(db: Path, mail: Workload) -> Timing:
    messages = mail.messages[: len(mail) // 8 + 1]
    with Filter.open(db) as opened:
        return time_call(lambda: list(map(opened.classify, messages)), 2, count=len(messages))


def _train(bench: Bench) -> list[tuple[Recipe, Path]]:
    """Time the training of each recipe's database, and hand them on."""
    lessons = bench.training
    corpus = bench.folder("corpus")
    labels = {True: "spam", False: "ham"}
    (corpus / "index").write_text("".join(f"{labels[m.spam]} {m.source}\n" for m in lessons))
    extra = bench.mail("typical").messages[-5:]
    table = Comparison(
        "Training",
        f"`crmpy train --corpus` into a new database, for each of {len(lessons):,} messages, on "
        "one core. `crm` scores each message and learns those near the wrong side, but keeps no "
        "ledger and syncs nothing. The API is one durable `Filter.train`.",
        ["API"],
    )
    peers = {classifier: _peer_training(bench, classifier) for classifier in CLASSIFIERS}
    databases = []
    for recipe in recipes():
        db = bench.folder("db")
        Filter.create(db, recipe).close()
        command = Command(["crmpy", "train", "--db", db, "--corpus", corpus])
        times = race({US: command}, rounds=1, count=len(lessons))
        target = 1 if recipe.classifier == "fused" else None
        api = _train_in_process(db, extra)
        table.add(str(recipe), times | peers[recipe.classifier], target, duration(api.seconds))
        databases.append((recipe, db))
    table.print()
    return databases


def _train_in_process(db: Path, messages: list[bytes]) -> Timing:
    """On a copy, since the labels are made up."""
    pending = iter(messages)
    copy = shutil.copytree(db, db.with_suffix(".copy"))
    with Filter.open(copy) as opened:
        timing = time_call(lambda: opened.train(next(pending), spam=True), len(messages))
    shutil.rmtree(copy)
    return timing


def _peer_training(bench: Bench, classifier: str) -> dict[str, Timing]:
    if not bench.program("bogofilter" if classifier == "fused" else "crm"):
        return {}
    count = len(bench.training)
    if classifier == "fused":
        words, mail = Bogofilter(bench.folder("bogofilter")), bench.training_mail
        return {"bogofilter -b": time_call(lambda: words.train(mail), 1, count=count)}
    crm = Crm114(bench.folder(classifier), classifier)
    lessons = [(Path(item.source), item.spam) for item in bench.training]
    return {"crm": time_call(lambda: crm.online(lessons), 1, count=count)}
