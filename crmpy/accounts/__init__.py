"""Places that hold folders of mail: IMAP servers and Maildirs."""
