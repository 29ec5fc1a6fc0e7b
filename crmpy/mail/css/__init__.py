"""CSS: selectors, the cascade, and whether an element's text can be seen."""
