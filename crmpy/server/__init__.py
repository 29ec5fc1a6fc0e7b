"""`crmpy serve`: the processes, limits and records that its protocols share."""
