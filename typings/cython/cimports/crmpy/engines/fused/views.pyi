from crmpy.engines.fused.views import Extractor as Extractor
