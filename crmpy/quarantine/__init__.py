"""The spam that the server holds: storing, listing, releasing and purging it, and the digest."""
