from crmpy.classifiers.fused.margin import Margin as Margin
