"""The housekeeper, which `recording` starts: python -m crmpy.history DATABASE."""

import os
import sys

from crmpy.history.housekeeping import tidy

os.nice(10)
tidy(sys.argv[1])
