"""The command lines of CRM114's mail scripts and utilities."""
