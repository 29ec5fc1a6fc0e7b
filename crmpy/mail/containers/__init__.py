"""Files that hold a message, and that a mail reader opens without a key: TNEF, RTF and S/MIME."""
