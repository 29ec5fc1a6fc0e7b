"""Where CRM114's classifiers keep what they learn. `store.py` says what a store must do."""

from crmpy.settings import Recipe

# The factors by which CRM114's Winnow learns and refutes.
PROMOTION, DEMOTION = 1.23, 0.83


def is_crm114_format(recipe: Recipe) -> bool:
    """Any other stage would mislead `crm`, so such files begin with a header of ours."""
    stages = (recipe.hash, recipe.token_hash, recipe.store, recipe.numeric)
    return stages == ("h1h2", "strnhash", "css", False)
