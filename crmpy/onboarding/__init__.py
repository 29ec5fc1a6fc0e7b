"""`crmpy setup`: from an existing mailbox to a trained filter. `run.py` has the steps in order."""
