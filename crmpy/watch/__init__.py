"""Learning from mail that people move between folders, in a Maildir or over IMAP."""
