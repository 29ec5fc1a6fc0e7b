"""HTML and CSS as a mail reader shows them. `page` is the way in."""
