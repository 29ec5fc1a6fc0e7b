"""What the steps of one pass over an account share."""

import sqlite3
from dataclasses import dataclass

from crmpy.watch.activity import Activity
from crmpy.watch.guarded_filter import GuardedFilter
from crmpy.watch.index import Index
from crmpy.watch.options import Options
from crmpy.watch.survey import Survey


@dataclass(frozen=True)
class Scan:
    options: Options
    filter: GuardedFilter
    sql: sqlite3.Connection
    survey: Survey
    activity: Activity

    @property
    def index(self) -> Index:
        return Index(self.sql)
