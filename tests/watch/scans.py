"""Scans in the test's own process."""

from crmpy.watch.options import Options
from crmpy.watch.watcher import open_watcher
from tests.watch.mailboxes import HAMMY, SPAMMY, mail, subject_of


class Watch:
    """Each call is a fresh run of one scan. It gives the lessons that reached the filter."""

    def __init__(self, box, spam_filter):
        self.box, self.filter = box, spam_filter
        self.lessons, self.warnings = [], []

    def __getattr__(self, name):
        return getattr(self.filter, name)

    def submit(self, lessons):
        outcomes = self.filter.submit(lessons)
        self.lessons += [(subject_of(x.message), "spam" if x.spam else "ham") for x in lessons]
        return outcomes

    def open(self, **options):
        return open_watcher(self, Options(**self.box.options, **options), len, self.warnings.append)

    def __call__(self, **options):
        self.lessons = []
        with self.open(**options) as watcher:
            watcher.scan()
        return sorted(self.lessons)

    def educate(self):
        for number in range(12):
            self.filter.train(mail(f"s{number}", SPAMMY), spam=True)
            self.filter.train(mail(f"h{number}", HAMMY), spam=False)
