from crmpy.engines.classic.flags import list_flagged as list_flagged
