from crmpy.engines.fused.margin import Margin as Margin
