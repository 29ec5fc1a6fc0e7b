"""The SMTP and LMTP proxy."""
