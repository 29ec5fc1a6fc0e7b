"""What `crmpy css` runs: CRM114's utilities, and its `learn` and `classify`, on single files."""
