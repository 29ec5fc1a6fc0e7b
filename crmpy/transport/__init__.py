"""Socket addresses, flow control, and the SMTP and LMTP client."""
