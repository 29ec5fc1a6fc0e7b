import subprocess
import sys

import pytest
from benchmarks.harness import Bench, Command, Comparison, Timing, race
from benchmarks.harness.peers import Crm114

from crmpy.errors import CrmpyError
from crmpy.lab.corpus import read_corpus
from crmpy.lab.metrics import ranking_error
from tests.support import ROOT, program


def test_a_job_is_held_against_its_fastest_peer(capsys):
    table = Comparison("Title")
    table.add("won", {"crmpy": Timing(0.001, 20), "slow": Timing(1), "fast": Timing(0.003, 5)}, 2)
    table.add("lost", {"crmpy": Timing(2), "peer": Timing(3)}, 2)
    table.add("alone", {"crmpy": Timing(5e-6)}, 2)
    table.print()
    won, lost, alone = capsys.readouterr().out.strip().splitlines()[-3:]
    assert won == "| won | 1 ms | 20 MB | fast | 3 ms | 5 MB | 3.00x | 2x: met |"
    assert lost.endswith("| 1.50x | 2x: **short** |")
    assert "not installed" in alone
    assert alone.endswith("| 2x: not measured |")


def test_a_missing_peer_is_remembered_and_a_failing_command_is_not_timed(tmp_path):
    bench = Bench(tmp_path)
    assert bench.program("no-such-filter") is None
    assert bench.missing == {"no-such-filter"}
    assert list(race({"here": Command(["true"]), "missing": None})) == ["here"]
    with pytest.raises(CrmpyError, match="exited with 1"):
        race({"broken": Command(["false"])})


def test_crm114_is_driven_to_its_documented_accuracy(tmp_path, corpus):
    program("crm")
    lessons = [(item.source, item.spam) for item in read_corpus(corpus("enron1"))]
    scores = Crm114(tmp_path, "osb").online(lessons)
    assert round(ranking_error(scores, [spam for _, spam in lessons]), 4) == 0.4048


def test_a_quick_run_prints_ratios(corpus, monkeypatch):
    program("crm")
    program("bogofilter")
    folder = corpus("spamassassin").parent
    corpus("modern-spam")
    monkeypatch.setenv("CRMPY_CORPORA", str(folder))
    command = [sys.executable, ROOT / "scripts" / "bench", "--quick", "accuracy", "pipe"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = [line.split(" | ") for line in printed.splitlines() if line.startswith("| ")]
    targets = [row[7] for row in rows if "mailreaver.crm" in row]
    assert len(targets) == 20
    assert all(target.startswith("1x: ") for target in targets)
    assert "not measured" not in printed
    assert "| Geometric mean" in printed
