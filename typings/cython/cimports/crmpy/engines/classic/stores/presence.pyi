from crmpy.engines.classic.stores.presence import Presence as Presence
