"""Seeded pages that hide text, or only seem to, in every way that we can combine."""

import itertools
import random

HIDING = """display:none
visibility:hidden
visibility:collapse
content-visibility:hidden
opacity:0
opacity:.02
opacity:3%
filter:opacity(0)
font-size:0
font-size:0.1px
font-size:2pt
font-size:calc(10px - 9px)
font-size:min(1px,1em)
font-size:.05vw
font:0/0 a
font:bold 1px/2 serif
color:#fff
color:#FEFEFD
color:white
color:snow
color:rgb(250,250,250)
color:rgb(100% 100% 100%)
color:hsl(0,0%,99%)
color:oklch(1 0 0)
color:color-mix(in srgb,white 98%,black)
color:transparent
color:rgba(0,0,0,0)
color:#0000
-webkit-text-fill-color:transparent
color:#123456;background:#123456
color:navy;background:none navy
background-color:currentcolor
color:red;background:linear-gradient(to right,red,#f00 50%)
max-height:0;overflow:hidden
height:0;overflow:auto
height:1px;width:1px;overflow:hidden
width:0;overflow:hidden
max-width:0;overflow-x:clip
line-height:0;overflow:hidden
position:absolute;left:-9999px
position:absolute;top:-200em
position:absolute;right:200vw
position:fixed;top:150vh
position:relative;left:-3000px
margin-left:-9000px
margin:0 0 0 -400em
text-indent:-9999px;white-space:nowrap
position:absolute;clip:rect(0,0,0,0)
position:absolute;clip:rect(1px 1px 1px 1px)
clip-path:inset(50%)
clip-path:circle(0)
clip-path:polygon(0 0,0 0,0 0)
transform:scale(0)
transform:scaleY(.01)
transform:translateX(-5000px)
transform:rotateX(90deg)
transform:matrix(0,0,0,0,0,0)
scale:0
translate:-4000px
zoom:.02
--gone:none;display:var(--gone)
font-size:var(--missing,0px)
--a:var(--b);--b:#fff;color:var(--a)""".splitlines()
HARMLESS = """display:block
display:nonsense
display:flex
display:contents
visibility:visible
opacity:.8
font-size:14px
font-size:11
font-size:-1px
font-size:initial
font:12px serif
color:#000
color:inherit
color:#fff;background:#000
color:white;text-shadow:0 0 2px black
color:notacolour
color:var(--missing)
background:#eee
height:0
overflow:hidden
clip:rect(0,0,0,0)
left:-9999px
margin-left:-4px
transform:scale(1.1)
mso-hide:all
all:initial
content:"display:none"
background:url(a;display:none)""".splitlines()
# Each has the selector, and the markup around the element that it matches.
SELECTORS = [
    (".{c}", "{}"),
    ("#{c}", "{}"),
    ("{t}.{c}.x", "{}"),
    ("body .{c}", "{}"),
    ("*.{C}", "{}"),
    ("section > .{c}", "<section>{}</section>"),
    ("section > .{c}", "<section><div>{}</div></section>"),
    ("hr + .{c}", "<hr>{}"),
    ("hr ~ .{c}", "<hr><br> {}"),
    ("[data-{c}]", "{}"),
    ("[id='{c}']", "{}"),
    ("{t}[class^={c}][class$=x]", "{}"),
    (".{c}:first-child", "<div>{}</div>"),
    (".{c}:hover", "{}"),
    (".{c}:nth-child(2)", "<div><br>{}</div>"),
    (".{c}:last-child", "<div>{}<br></div>"),
    (".{c}:not(.y)", "{}"),
    (".{c}:not(.x)", "{}"),
    (":is(.{c},.q)", "{}"),
    (":where(#{c})", "{}"),
    (".q,.{c}", "{}"),
    (".{c},.1", "{}"),
    (":root .{c}", "{}"),
    (".\\63 {n}", "{}"),
    ("nav:has(> .{c})", "<nav>{}</nav>"),
    ("nav:not(:empty) .{c}", "<nav>{}</nav>"),
]
AT_RULES = [
    "@media screen",
    "@media print",
    "@media (min-width:600px)",
    "@media (max-width:600px)",
    "@media only screen and (min-width:1px) and (max-width:9999px)",
    "@media not print",
    "@media (prefers-color-scheme:dark)",
    "@media (400px <= width < 5000px)",
    "@media print,all",
    "@media (-webkit-min-device-pixel-ratio:0)",
    "@supports (display:grid)",
    "@supports not (display:grid)",
    "@layer low",
    "@unknown x",
]
ELEMENTS = [
    "<div hidden>{}</div>",
    "<template>{}</template>",
    "<details><summary>more</summary>{}</details>",
    "<details open>{}</details>",
    "<dialog>{}</dialog>",
    "<noscript>{}</noscript>",
    "<!-- {} -->",
    "<font color=white>{}</font>",
    "<font color=ffffff>{}</font>",
    "<font size=1>{}</font>",
    "<table bgcolor=black><tr><td>{}</table>",
    "<table><td bgcolor=#000><font color=#fff>{}</table>",
    "<video>{}</video>",
    "<datalist>{}</datalist>",
    "<div popover>{}</div>",
    "<a href=x>{}</a>",
    "<!--[if mso]><b>mso</b><![endif]-->{}",
    "<!--[if !mso]><!-->{}<!--<![endif]-->",
    "<table><tr><td>{}</td></tr></table>",
    "<ul><li>{}</ul>",
]
SOUP = [
    "div",
    "p",
    "span",
    "b",
    "i",
    "a",
    "font",
    "table",
    "tr",
    "td",
    "li",
    "ul",
    "h1",
    "h2",
    "center",
    "form",
    "button",
    "caption",
    "tbody",
    "em",
    "dd",
    "section",
    "nobr",
]


class Generator:
    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.numbers = itertools.count()
        self.rules = []

    def words(self):
        return "".join(f" w{next(self.numbers)} " for _ in range(self.draw.randint(1, 4)))

    def declarations(self):
        draw = self.draw
        text = draw.choice(HIDING if draw.random() < 0.4 else HARMLESS)
        return draw.choice(
            [text] * 4
            + [
                text.replace(":", " : "),
                text.replace(":", "/* ; */:/**/", 1),
                text.replace(";", "!important;") + " ! IMPORTANT",
                text if "--" in text else text.upper(),
                text if "--" in text else f"\\{ord(text[0]):x} {text[1:]}",
                f"{draw.choice(HARMLESS)};{text}",
            ]
        )

    def styled(self, inside):
        draw, number = self.draw, next(self.numbers)
        tag, name = draw.choice(["div", "div", "div", "span"]), f"c{number}"
        inline = self.declarations().replace('"', "&quot;") if draw.random() < 0.4 else ""
        html = f'<{tag} id={name} class="{name} x" data-{name} style="{inline}">{inside}</{tag}>'
        for _ in range(draw.randint(not inline, 2)):
            selector, around = draw.choice(SELECTORS)
            selector = selector.format(c=name, C=name.upper(), t=tag, n=number)
            rule = f"{selector}{{{self.declarations()}}}"
            if draw.random() < 0.3:
                rule = f"{draw.choice([*AT_RULES, 'html'])}{{{rule}}}"
            self.rules.append(rule)
            html = around.format(html)
        return html

    def piece(self, depth):
        inside = self.words()
        if depth and self.draw.random() < 0.4:
            inside += self.piece(depth - 1)
        return (
            self.draw.choice(ELEMENTS).format(inside)
            if self.draw.random() < 0.25
            else self.styled(inside)
        )

    def soup(self):
        """Tags that are left open, or closed out of turn."""
        draw = self.draw
        styles = ["", "", "", "", " hidden", " style=color:#fff", " style=color:#000"]
        return "".join(
            draw.choice([f"<{tag}{draw.choice(styles)}>", f"</{tag}>"])
            + self.words() * draw.randrange(2)
            for tag in draw.choices(draw.sample(SOUP, 7), k=40)
        )


def styled_page(seed):
    generator = Generator(seed)
    body = "".join(f"<div>{generator.piece(2)}</div>" for _ in range(15))
    sheet = f"<style>{''.join(generator.rules)}</style>"
    return "<!doctype html>" * (seed % 2) + (sheet + body if seed % 3 else body + sheet)


def misnested_page(seed):
    return "<!doctype html>" * (seed % 2) + Generator(seed).soup()
