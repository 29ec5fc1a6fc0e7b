from crmpy.history.text import readable as readable
