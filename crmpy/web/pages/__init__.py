"""One module for each page. ROUTES are the administrator's, and USER_ROUTES a user's."""
