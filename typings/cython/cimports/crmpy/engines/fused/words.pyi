from crmpy.engines.fused.words import Words as Words
