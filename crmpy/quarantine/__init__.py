"""Listing, releasing and purging the mail that the server held."""
