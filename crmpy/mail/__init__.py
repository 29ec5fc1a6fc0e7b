"""Reading mailboxes, decoding messages and splicing headers."""
