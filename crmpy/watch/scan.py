"""What the steps of one pass over an account share."""

import sqlite3
from dataclasses import dataclass

from crmpy.watch.activity import ScanActivity
from crmpy.watch.guarded_filter import GuardedFilter
from crmpy.watch.index import Index
from crmpy.watch.options import AccountOptions
from crmpy.watch.survey import Survey


@dataclass(frozen=True)
class AccountScan:
    options: AccountOptions
    filter: GuardedFilter
    sql: sqlite3.Connection
    survey: Survey
    activity: ScanActivity

    @property
    def index(self) -> Index:
        return Index(self.sql)
