from crmpy.engines.fused.limits import Limits as Limits
