from crmpy.engines.banks import Banks as Banks
