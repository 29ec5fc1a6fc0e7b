from crmpy.engines.hashing import Scheme as Scheme
