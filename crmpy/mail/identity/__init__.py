"""What makes two copies the same message, and the copy that the ledger keeps."""
