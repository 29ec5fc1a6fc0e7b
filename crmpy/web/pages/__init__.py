"""One module for each page. Each has its ROUTES."""
