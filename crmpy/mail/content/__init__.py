"""A message as its reader meets it: text, links and attachments."""
