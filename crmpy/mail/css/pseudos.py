"""The pseudo-classes and pseudo-elements that we know. A function's name ends in its bracket."""

from cython.cimports.crmpy.mail.css import structs as css

from crmpy.mail.html.names import NameTable

# An entry has the kind of selector in its first byte, its way of counting in the second, and these.
ELEMENT = 1 << 16
FORGIVING = 1 << 17  # An invalid argument is only left out.
WEIGHTLESS = 1 << 18

PSEUDOS = NameTable(256)
for _entry, _names in (
    (css.IS | FORGIVING, b":is( :where("),
    (WEIGHTLESS, b":where("),
    (css.NOT, b":not("),
    (css.HAS, b":has("),
    (css.ROOT, b":root :scope"),
    (css.LINK, b":link :any-link :-webkit-any-link"),
    (css.EMPTY, b":empty"),
    (css.CHECKED, b":checked"),
    (css.NTH | css.FROM_FIRST << 8, b":first-child :only-child :nth-child("),
    (css.NTH | css.FROM_FIRST << 8, b":first-of-type :only-of-type :nth-of-type("),
    (css.NTH | css.FROM_LAST << 8, b":last-child :only-child :nth-last-child("),
    (css.NTH | css.FROM_LAST << 8, b":last-of-type :only-of-type :nth-last-of-type("),
    (css.OF_TYPE << 8, b":first-of-type :last-of-type :only-of-type"),
    (css.OF_TYPE << 8, b":nth-of-type( :nth-last-of-type("),
    # States that a message is not in when it is opened.
    (
        css.NEVER,
        b""":active :autofill :-webkit-autofill :focus :focus-visible :focus-within :fullscreen
        :host :hover :modal :popover-open :target :user-invalid :user-valid :visited""",
    ),
    # Valid, but they need a model of forms.
    (
        css.UNDECIDED,
        b""":default :defined :disabled :enabled :in-range :indeterminate :invalid :open :optional
        :out-of-range :placeholder-shown :read-only :read-write :required :valid""",
    ),
    (
        ELEMENT,
        b""":after ::after :before ::before :first-letter ::first-letter :first-line ::first-line
        ::backdrop ::file-selector-button ::marker ::placeholder ::selection""",
    ),
):
    PSEUDOS.add(_names, _entry)
