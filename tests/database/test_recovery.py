"""Damage, power cuts, outside writes, read-only access, rebuilding and backups."""

import os
import random
import shutil
import subprocess

import pytest

from crmpy import CrmpyError, Filter, Lesson
from crmpy.database.maintenance.check import check
from crmpy.database.maintenance.rebuild import rebuild
from crmpy.database.maintenance.restore import restore
from crmpy.database.state import PUBLISHING, read_state, write_state
from crmpy.database.write.trainer import Trainer
from crmpy.engines import file_names
from tests.letters import SMALL, configure, lessons, letter, scores, trained
from tests.support import as_nobody, crmpy, program

every_recipe = pytest.mark.parametrize("recipe", SMALL.values(), ids=SMALL)
both_kinds = pytest.mark.parametrize("recipe", [SMALL["fused"], SMALL["osb"]], ids=["fused", "osb"])


def contents(directory, names):
    return {name: (directory / name).read_bytes() for name in names}


def put_back(directory, files):
    for name, data in files.items():
        (directory / name).write_bytes(data)


def surprise(directory, start=100):
    """Training that every classifier has to learn from."""
    with Filter.open(directory) as spam_filter:
        spam_filter.submit(Lesson(it.message, not it.spam) for it in lessons(3, start))


@every_recipe
@pytest.mark.parametrize("with_state", [False, True])
def test_files_set_back_by_a_power_cut_are_brought_forward(tmp_path, recipe, with_state):
    old = contents(trained(tmp_path, recipe), file_names(recipe) + ("state",) * with_state)
    surprise(tmp_path, 100)
    surprise(tmp_path, 200)
    new = contents(tmp_path, file_names(recipe))
    expected = scores(tmp_path)
    put_back(tmp_path, old)
    assert check(str(tmp_path)) == []
    assert scores(tmp_path) == expected
    assert contents(tmp_path, new) == new


def tear(directory, recipe):
    """Leave a commit's pages half written, as a crash would."""
    old = contents(directory, file_names(recipe))
    surprise(directory)
    expected = scores(directory)
    write_state(str(directory), PUBLISHING, read_state(str(directory)).head)
    draw = random.Random(1)
    for name, new in contents(directory, old).items():
        pages = (draw.choice([old[name], new])[at : at + 4096] for at in range(0, len(new), 4096))
        (directory / name).write_bytes(b"".join(pages))
    return expected


@every_recipe
def test_a_torn_commit_is_finished(tmp_path, recipe):
    expected = tear(trained(tmp_path, recipe), recipe)
    assert scores(tmp_path) == expected
    assert not Filter.open(tmp_path).status()["trained_elsewhere"]


@both_kinds
def test_a_reader_without_write_access_sees_the_last_commit(open_folder, recipe):
    open_folder.chmod(0o2750)
    expected = scores(trained(open_folder, recipe))
    assert as_nobody(scores, open_folder) == expected
    assert "Permission denied" in as_nobody(surprise, open_folder)
    expected = tear(open_folder, recipe)
    torn = contents(open_folder, file_names(recipe))
    assert as_nobody(scores, open_folder) == expected
    assert contents(open_folder, torn) == torn


def test_an_unwritable_css_file_is_named_and_nothing_is_committed(open_folder):
    open_folder.chmod(0o2770)
    (trained(open_folder, SMALL["osb"]) / "spam.css").chmod(0o440)
    assert "Permission denied" in (complaint := as_nobody(surprise, open_folder))
    assert "/spam.css" in complaint
    assert Filter.open(open_folder).totals()[:2] == (25, 25)


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 24 * 12),
    "overwritten": lambda path: path.write_bytes(random.Random(1).randbytes(path.stat().st_size)),
}
every_damage = pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)


@every_damage
def test_our_own_files_heal_themselves(tmp_path, damage):
    expected = scores(trained(tmp_path))
    name = file_names(SMALL["fused"])[0]
    damage(tmp_path / name)
    assert name in check(str(tmp_path))[0]
    assert scores(tmp_path) == expected
    assert check(str(tmp_path)) == []


@every_damage
@pytest.mark.parametrize("name", ["state", ".settings-cache"])
def test_a_damaged_cache_changes_nothing(tmp_path, damage, name):
    expected = scores(trained(tmp_path))
    damage(tmp_path / name)
    assert (scores(tmp_path), check(str(tmp_path))) == (expected, [])
    surprise(tmp_path)


@every_damage
def test_a_damaged_css_file_is_named_and_rebuild_mends_it(tmp_path, damage):
    expected = scores(trained(tmp_path, SMALL["osb"]))
    damage(tmp_path / "spam.css")
    with pytest.raises(CrmpyError, match=r"/spam\.css"):
        scores(tmp_path)
    assert b"/spam.css" in crmpy("check", "--db", tmp_path, code=65).stdout
    assert b"Mended" in crmpy("rebuild", "--db", tmp_path).stdout
    crmpy("check", "--db", tmp_path)
    assert scores(tmp_path) == expected


def test_check_tells_a_damaged_stretch_of_a_css_file_from_training(tmp_path):
    expected = scores(trained(tmp_path, SMALL["osb"]))
    with open(tmp_path / "spam.css", "r+b") as file:
        file.seek(300_000)
        file.write(random.Random(1).randbytes(4096))
    assert "/spam.css" in check(str(tmp_path))[0]
    rebuild(str(tmp_path), {})
    assert scores(tmp_path) == expected


@both_kinds
@pytest.mark.parametrize("damage", ["truncated", "overwritten"])
def test_mail_flows_past_a_damaged_ledger_and_rebuild_keeps_the_model(tmp_path, recipe, damage):
    expected = scores(trained(tmp_path, recipe))
    DAMAGE[damage](tmp_path / "ledger.sqlite")
    assert scores(tmp_path) == expected
    assert "ledger.sqlite" in check(str(tmp_path))[0]
    with pytest.raises(CrmpyError, match=r"ledger\.sqlite"):
        surprise(tmp_path)
    rebuild(str(tmp_path), {})
    assert (check(str(tmp_path)), scores(tmp_path)) == ([], expected)
    surprise(tmp_path)


@both_kinds
@pytest.mark.parametrize("damage", ["missing", "empty"])
def test_a_lost_ledger_does_not_take_the_model_with_it(tmp_path, recipe, damage):
    expected = scores(trained(tmp_path, recipe))
    DAMAGE[damage](tmp_path / "ledger.sqlite")
    assert scores(tmp_path) == expected
    surprise(tmp_path)
    assert Filter.open(tmp_path).status()["trained_elsewhere"]


def crm_learn(path, text, *options):
    script = f"-{{ learn <osb unique microgroom> ({path}) }}"
    subprocess.run([program("crm"), script, *options], input=text, check=True)


def test_what_crm_writes_is_never_rolled_back(tmp_path):
    text = b"words that only the other program was ever taught " * 3
    crm_learn(trained(tmp_path, SMALL["osb"]) / "spam.css", text)
    taught = Filter.open(tmp_path).classify(text).pr
    assert taught < -2
    tear(tmp_path, SMALL["osb"])
    assert Filter.open(tmp_path).classify(text).pr == pytest.approx(taught, abs=1)
    assert check(str(tmp_path)) == []


@pytest.fixture
def crm114_directory(tmp_path):
    for lesson in lessons(15):
        crm_learn(tmp_path / ("spam.css" if lesson.spam else "nonspam.css"), lesson.message)
    return tmp_path


def test_bare_css_files_are_never_guessed_at(crm114_directory):
    db = ["--db", crm114_directory]
    for command in (["classify"], ["train", "--ham"]):
        assert b"--classifier osb" in crmpy(*command, *db, stdin=b"A: b\n", code=78).stderr
    before = contents(crm114_directory, ["spam.css"])
    crmpy("init", *db, "--classifier", "osb")
    assert crmpy("classify", *db, stdin=letter(99, True)).stdout.startswith(b"spam")
    assert contents(crm114_directory, before) == before


def test_moving_a_crm114_user_to_fused(crm114_directory):
    home = crm114_directory
    (home / "mailfilter.cf").write_text(":clf: /osb unique microgroom/\n:text_cache: /cache/\n")
    (home / "priolist.mfp").write_text("+^From: boss@\n")
    before = contents(home, ["spam.css", "nonspam.css", "mailfilter.cf"])
    refused = crmpy("rebuild", "--db", home, "--classifier", "fused", code=74)
    assert b"would lose all training" in refused.stderr
    for number, lesson in enumerate(lessons(15)):
        folder = home / "cache" / ("known_spam" if lesson.spam else "known_good")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"20260302_1000{number:02}").write_bytes(lesson.message)
    said = crmpy("rebuild", "--db", home, "--classifier", "fused").stdout
    assert b"15 spam, 15 ham" in said
    assert b"not in the reaver cache" in said
    with Filter.open(home) as spam_filter:
        assert spam_filter.settings.recipe.classifier == "fused"
        assert spam_filter.classify(letter(99, True)).label == "spam"
        assert spam_filter.classify(letter(99, True, "boss@example.org")).pr == 999.99
    assert contents(home, before) == before


@every_recipe
def test_rebuild_gives_the_model_that_training_would_have(tmp_path, recipe):
    db = trained(tmp_path / "db", SMALL["osb"])
    configure(db, "# mine\nledger_megabytes = 9")
    with Filter.open(db) as spam_filter:
        spam_filter.train(letter(77, True), spam=False)
        spam_filter.forget(letter(77, True))
        spam_filter.classify(letter(0, True))
        rebuild(str(db), vars(recipe))
        assert spam_filter.settings.recipe == recipe
    assert scores(db) == scores(trained(tmp_path / "fresh", recipe))
    assert (db / "crmpy.toml").read_text().startswith("# mine\nledger_megabytes = 9\n")
    assert {*os.listdir(db)} == {*os.listdir(tmp_path / "fresh")}


def test_a_rebuild_that_loses_training_says_so_and_keeps_the_old_files(tmp_path):
    configure(trained(tmp_path), "ledger_megabytes = 1")
    with Filter.open(tmp_path) as spam_filter:
        spam_filter.submit(Lesson(letter(n, True) + b"x " * 50_000, True) for n in range(50, 70))
    expected = scores(tmp_path)
    refusal = crmpy("rebuild", "--db", tmp_path, code=65).stderr
    assert b"would lose 35 of 45 spam and 0 of 25 ham" in refusal
    assert b"--force" in refusal
    assert (scores(tmp_path), [*tmp_path.glob("before-*")]) == (expected, [])
    assert b"Lost: 35 trained" in crmpy("rebuild", "--force", "--db", tmp_path).stdout
    assert scores(next(tmp_path.glob("before-rebuild-*"))) == expected


def test_rebuild_takes_users_along(tmp_path):
    with Filter.open(trained(tmp_path), "ann") as hers:
        hers.train(letter(700, True), spam=False)
        rebuild(str(tmp_path), {"hash": "h1"})
        assert hers.classify(letter(700, True)).label == "good"


def test_a_backup_restores_under_a_running_reader(tmp_path):
    db = trained(tmp_path / "db")
    Filter.open(db, "ann").train(letter(700, True), spam=False)
    expected = scores(db, "ann")
    crmpy("backup", "--db", db, tmp_path / "copy")
    crmpy("backup", "--db", db, tmp_path / "copy", code=65)
    surprise(db)
    with Filter.open(db) as running:
        assert running.totals()[:2] == (28, 28)
        shutil.rmtree(db)
        (tmp_path / "copy").rename(db)
        crmpy("check", "--db", db)
        assert running.totals()[:2] == (25, 25)
    assert scores(db, "ann") == expected


@both_kinds
def test_the_ledger_alone_is_a_whole_database(tmp_path, recipe):
    Trainer(str(trained(tmp_path / "a", recipe))).save_copy(str(tmp_path / "copy"))
    restore(str(trained(tmp_path / "b", SMALL["winnow"])), None, str(tmp_path / "copy"))
    assert scores(tmp_path / "b") == scores(tmp_path / "a")
