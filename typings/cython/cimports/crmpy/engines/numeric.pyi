from crmpy.engines.numeric import Measurements as Measurements
