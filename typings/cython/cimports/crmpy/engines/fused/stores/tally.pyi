from crmpy.engines.fused.stores.tally import Tallies as Tallies
from crmpy.engines.fused.stores.tally import TallyStore as TallyStore
