from crmpy.stores.tally import Tallies as Tallies
from crmpy.stores.tally import TallyStore as TallyStore
