from crmpy.features.keys import Keys as Keys
