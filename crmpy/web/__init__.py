"""The web pages, which `crmpy serve --http` serves."""
