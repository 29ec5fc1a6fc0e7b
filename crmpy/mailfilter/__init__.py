"""A CRM114 directory: mailfilter.cf, its patterns and lists, and the text that they prepare."""
