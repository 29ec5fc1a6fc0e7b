# What reading a message costs, in steps of about a nanosecond. typings/ repeats the names for mypy.
# A quick pass over the whole message is free. `scripts/bench worst_cases` checks these prices.

cdef enum:
    LIMIT = 14_000_000

    # MIME
    PART = 6000
    PART_HEADER_BYTE = 15
    PART_FIELD = 150
    ENCODED_WORD = 3500
    HYPHEN_LINE = 12
    DECODED_CONTAINER_BYTE = 4
    TEXT_PART = 8000
    CALENDAR_LINE = 2000

    # Containers
    CONTAINER_RECORD = 200
    RTF_BYTE = 20

    # HTML
    PAGE = 15_000
    NODE = 200  # From parsing to drawing, without its styles.
    REREAD_TAG_BYTE = 4
    ATTRIBUTE = 30
    VISIT = 5  # Following one link of a tree, list or hash table.
    CONDITIONAL_COMMENT = 1500
    GENERATED_BYTE = 20

    # Style sheets and selectors
    SHEET = 500
    CSS_BYTE = 3
    RULE = 80
    LAYER_BYTE = 200
    NESTED_SELECTOR_BYTE = 200
    KEYFRAME = 200
    KEYFRAME_BYTE = 5
    CLASS = 60
    SELECTOR_BYTE = 5
    SELECTOR_TEST = 12
    SEARCHED_BYTE = 2
    MATCH = 50

    # Declarations and the cascade
    BLOCK = 200
    DECLARATION = 80
    NEW_DECLARATION = 4000
    NEW_DECLARATION_BYTE = 10
    VALUE_WORD = 2500
    TINYCSS2_BYTE = 1200
    STYLE_ATTRIBUTE = 80
    HINT_ATTRIBUTE = 160
    SETTING = 8
    VARIABLE = 250
    SUBSTITUTION = 1200
    SUBSTITUTED_BYTE = 5
    ANIMATION_BYTE = 20
