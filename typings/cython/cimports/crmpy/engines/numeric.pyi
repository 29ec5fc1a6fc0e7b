from crmpy.engines.numeric import Quantities as Quantities
