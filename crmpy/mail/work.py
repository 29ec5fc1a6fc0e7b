"""The limit on what one message may cost, counted in steps so that every host reads it alike.

prices.pxd says how many steps each piece of work takes.
"""

from cython.cimports.crmpy.mail import prices
from cython.cimports.crmpy.native import index


class Work:
    """Whatever is met once it is spent is read plainly, and counts as unseen.

    Its methods are in work.pxd, so that they are compiled into their callers' loops.
    """

    def __init__(self) -> None:
        self.left: index = prices.LIMIT
