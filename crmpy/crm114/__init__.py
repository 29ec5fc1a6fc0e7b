"""What only CRM114's users need: `config` reads their files, `programs` stands in for theirs."""
