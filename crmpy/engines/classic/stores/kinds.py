"""Which recipes make CRM114's own files."""

from crmpy.settings import Recipe


def is_crm114_format(recipe: Recipe) -> bool:
    """Any other stage would mislead `crm`, so such files begin with a header of ours."""
    stages = (recipe.hash, recipe.token_hash, recipe.store, recipe.numeric)
    return stages == ("h1h2", "strnhash", "css", False)
