from crmpy.stores.presence import Presence as Presence
