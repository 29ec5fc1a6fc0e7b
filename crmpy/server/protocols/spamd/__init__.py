"""SpamAssassin's spamd protocol, for spamc and Exim."""
