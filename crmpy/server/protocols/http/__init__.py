"""HTTP: rspamd's protocol, the way to the web pages, and the metrics."""
