"""The mail, databases and peers of one run, each made when it is first asked for."""

import shutil
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from benchmarks.harness.corpora import corpus_folder
from benchmarks.harness.peers import Bogofilter, Crm114
from benchmarks.harness.workloads import Workload, distinct_messages
from crmpy import Filter, Lesson, Recipe
from crmpy.lab.corpus import Labelled, read_corpus

_CRM114_SCRIPTS = Path("/usr/share/crm114")


class Bench:
    """Sections share what this hands out, so copy a database before training it further.

    A `quick` run only shows that the sections work: see `scaled`.
    """

    def __init__(self, scratch: Path, cache: Path | None = None, quick: bool = False) -> None:
        self.quick = quick
        self.cache = cache
        self.missing: set[str] = set()
        self._scratch = scratch
        self._workloads: dict[tuple[str, int | None], Workload] = {}
        self._databases: dict[str, Path] = {}
        self._crm114: dict[str, Crm114] = {}

    def folder(self, name: str) -> Path:
        """A new, empty scratch folder."""
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self._scratch))

    def written(self, messages: Sequence[bytes]) -> Workload:
        """These messages as files, in a new folder."""
        return Workload(self.folder("mail"), messages, len(messages))

    def scaled(self, count: int) -> int:
        """A number of messages or rounds, cut to a fiftieth in a quick run."""
        return max(1, count // 50) if self.quick else count

    def program(self, name: str) -> str | None:
        """The path of a peer. One that is not installed is named at the end of the run."""
        if not (path := shutil.which(name)):
            self.missing.add(name)
        return path

    def corpus(self, name: str) -> Path:
        return corpus_folder(name, self._scratch)

    @cached_property
    def _shuffled(self) -> list[Labelled]:
        return list(read_corpus(self.corpus("spamassassin")).in_order(1))

    @property
    def training(self) -> list[Labelled]:
        """What every database here has learned: SpamAssassin's first 3,000 under seed 1."""
        return self._shuffled[: self.scaled(3000)]

    @property
    def unseen(self) -> list[Labelled]:
        return self._shuffled[3000:]

    @cached_property
    def training_mail(self) -> dict[bool, Workload]:
        """`training` as two folders, the spam under True."""
        return {
            spam: self.written([item.message for item in self.training if item.spam == spam])
            for spam in (True, False)
        }

    def mail(self, kind: str, count: int | None = None) -> Workload:
        """Mail of one of the KINDS: all that there is, or `count` with repeats as needed."""
        if (kind, count) not in self._workloads:
            distinct = distinct_messages(kind, self.unseen, self.corpus)
            size = self.scaled(count or len(distinct))
            self._workloads[kind, count] = Workload(self.folder(kind), distinct, size)
        return self._workloads[kind, count]

    def database(self, recipe: Recipe | None = None) -> Path:
        recipe = recipe or Recipe()
        if repr(recipe) not in self._databases:
            with Filter.create(folder := self.folder("db"), recipe) as new:
                new.submit(Lesson(item.message, item.spam) for item in self.training)
            self._databases[repr(recipe)] = folder
        return self._databases[repr(recipe)]

    def copy_database(self, target: Path) -> Path:
        """The default one, without what a server left in it."""
        left = shutil.ignore_patterns("socket", "servers")
        return shutil.copytree(self.database(), target, ignore=left)

    @cached_property
    def bogofilter(self) -> Bogofilter | None:
        if not self.program("bogofilter"):
            return None
        peer = Bogofilter(self.folder("bogofilter"))
        peer.train(self.training_mail)
        return peer

    def crm114(self, classifier: str = "osb") -> Crm114 | None:
        """CRM114's own files, trained by `crm`."""
        if not self.program("crm"):
            return None
        if classifier not in self._crm114:
            peer = self._crm114[classifier] = Crm114(self.folder(classifier), classifier)
            peer.online((Path(item.source), item.spam) for item in self.training)
        return self._crm114[classifier]

    def mailreaver(self) -> Path | None:
        """A new CRM114 directory: its scripts and settings as installed, and trained OSB files."""
        if not (peer := self.crm114()) or not _CRM114_SCRIPTS.is_dir():
            self.missing.add("mailreaver.crm")
            return None
        folder = self.folder("mailreaver")
        for source in _CRM114_SCRIPTS, peer.folder:
            shutil.copytree(source, folder, dirs_exist_ok=True)
        for name in "priolist.mfp", "rewrites.mfp", "whitelist.mfp", "blacklist.mfp":
            (folder / name).touch()
        return folder
