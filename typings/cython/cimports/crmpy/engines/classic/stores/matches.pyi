from crmpy.engines.classic.stores.matches import Matches as Matches
