from crmpy.engines.fused.keys import Keys as Keys
