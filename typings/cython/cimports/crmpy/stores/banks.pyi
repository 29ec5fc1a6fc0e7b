from crmpy.stores.banks import Banks as Banks
