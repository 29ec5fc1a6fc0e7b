"""Scans in the test's own process."""

import random

from crmpy import Lesson
from crmpy.database.editing import set_setting
from crmpy.watch.options import AccountOptions
from crmpy.watch.unfiling import unfile
from crmpy.watch.watcher import open_watcher
from tests.watch.mailboxes import HAMMY, SPAMMY, mail, subject_of


class Watch:
    """Each call is a fresh run of one scan. It gives the lessons that reached the filter."""

    def __init__(self, box, spam_filter):
        self.box, self.filter = box, spam_filter
        self.lessons, self.said, self.warnings = [], [], []

    def __getattr__(self, name):
        return getattr(self.filter, name)

    def submit(self, lessons, **options):
        named = [
            (subject_of(it.message), ("spam" if it.spam else "ham") + "?" * it.guess)
            for it in lessons
        ]
        outcomes = self.filter.submit(lessons, **options)
        self.lessons += named
        return outcomes

    def open(self, once=True, **options):
        options = AccountOptions(**self.box.options | options)
        return open_watcher(self, options, once, self.said.append, self.warnings.append)

    def __call__(self, **options):
        """A guess has a question mark after its label."""
        self.lessons = []
        self.said.clear()
        with self.open(**options) as watcher:
            watcher.scan()
        return sorted(self.lessons)

    def unfile(self, since=0, **options):
        self.said.clear()
        options = AccountOptions(**self.box.options | options)
        unfile(self.directory, None, options, since, self.said.append, self.warnings.append)

    def educate(self):
        educate(self.filter)


def educate(spam_filter):
    """12 of each class. They differ, since the filter counts copies of one mailing as one."""
    chance, lessons = random.Random(1), []
    for number in range(12):
        for name, text, spam in ("s", SPAMMY, True), ("h", HAMMY, False):
            body = " ".join(chance.choices(text.split(), k=40))
            sender = f"{name}{number}@{name}{number}.example"
            lessons.append(Lesson(mail(f"{name}{number}", body, sender=sender), spam))
    spam_filter.submit(lessons)
    # So young a filter scores plain spam close to the default threshold.
    set_setting(spam_filter.directory, "spam_threshold", -0.4)
    spam_filter.close()
