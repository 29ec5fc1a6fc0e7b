"""Headers, MIME parts, transfer encodings and charsets."""
