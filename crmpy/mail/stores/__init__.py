"""Mail on disk: mbox, Maildir files, emlx, dbox and compressed files."""
