from crmpy.features.numeric import Measurements as Measurements
