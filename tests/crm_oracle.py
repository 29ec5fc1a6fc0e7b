"""Running the real `crm`, to compare with. One process does many texts."""

import subprocess

from crmpy.engines.classic.classifier import TextClassifier
from crmpy.engines.classic.stores.store import blank_image
from crmpy.settings import Recipe
from tests.support import program


def recipe_of(flags, **options):
    classifier, _, rest = flags.partition(" ")
    return Recipe(classifier, flags=rest, **options)


def lessons_from(mail, length=16_000):
    """Learn each message, and refute some: from where it was learned, and from where it was not."""
    lessons = []
    for number, (message, spam) in enumerate(mail):
        own, other = ("b", "a") if spam else ("a", "b")
        lessons.append((message[:length], own, False))
        if number % 7 == 6 and number > 20:
            lessons.append((message[:length], other if number % 2 else own, True))
    return lessons


class Crm:
    """The real program, on files in `folder`."""

    def __init__(self, folder, flags, buckets=0, token_pattern="", warning=b""):
        self.folder = folder
        self.flags = flags
        self.warning = warning
        self.options = ["-s", str(buckets)] if buckets else []
        self.pattern = f"/{token_pattern}/" if token_pattern else ""

    def learn(self, lessons):
        """Each lesson is (text, file name, whether to refute)."""
        self._run(
            (text, f"learn <{self.flags}{' refute' * refute}> ({name}) [:t:] {self.pattern}")
            for text, name, refute in lessons
        )

    def classify(self, texts, files):
        """The statistics texts, for files such as "a b | c"."""
        statement = (
            f"isolate (:s:) //\n{{ classify <{self.flags}> ({files}) (:s:) [:t:] {self.pattern} }}"
            "\noutput /:*:s:=====/"
        )
        return self._run((text, statement) for text in texts).decode().split("=====")[:-1]

    def image(self, name):
        return (self.folder / name).read_bytes()

    def _run(self, steps):
        lines = ["window"]
        for number, (text, statement) in enumerate(steps):
            (self.folder / f"text{number}").write_bytes(text)
            lines += ["isolate (:t:) //", f"input [text{number}] (:t:)", statement]
        (self.folder / "oracle.crm").write_text("\n".join(lines) + "\n")
        command = [program("crm"), "oracle.crm", *self.options]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, timeout=120)
        assert result.returncode == 0, result.stderr
        assert self.warning in result.stderr if self.warning else not result.stderr
        return result.stdout


class Ours:
    """The same calls, on images in memory."""

    def __init__(self, flags, **options):
        self.classifier = TextClassifier(recipe_of(flags, **options))
        self.images = {}

    def learn(self, lessons):
        for text, name, refute in lessons:
            self.classifier.learn(text, self.store(name), refute)

    def classify(self, texts, files):
        success = len(files.partition("|")[0].split())
        stores = [self.store(name) for name in files.replace("|", " ").split()]
        return [self.classifier.classify(text, stores).text(success) for text in texts]

    def store(self, name):
        return self.classifier.open(name, self.image(name))

    def image(self, name):
        if name not in self.images:
            self.images[name] = blank_image(self.classifier.recipe)
        return self.images[name]
