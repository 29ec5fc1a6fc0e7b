"""What Reading makes of a page. test_chromium.py checks the visibility of far more."""

import pytest

from crmpy.mail.content.reading import Reading, labelled_runs
from tests.mail.mime import multipart, page, part, seen, split


@pytest.mark.parametrize(
    ("html", "way"),
    [
        ("<div hidden>{}</div>", "not displayed"),
        ("<style>p>.a{{display :none}}</style><p><i class='b a'>{}</i>", "not displayed"),
        (
            "<i id=a>{}</i><style>i[id=a]:first-child{{\\64isplay:/**/none}}</style>",
            "not displayed",
        ),
        ("<select><option selected></option><option>{}</select>", "not displayed"),
        ("<svg><g>{}</g></svg>", "not displayed"),
        ("<p style='font-size:.1em'>{}</p>", "too small"),
        ("<p style='letter-spacing:-1em'>{}</p>", "too small"),
        ("<p style='max-height:0;overflow:hidden'>{}</p>", "clipped"),
        ("<div style=background:#eee><p style='position:relative;z-index:-1'>{}</div>", "clipped"),
        ("<p style='position:absolute;left:-99em'>{}</p>", "off the page"),
        ("<p style='position:absolute;top:9999px'>{}</p>", "off the page"),
        ("<p style='opacity:.3'><b style='opacity:.2'>{}</b></p>", "transparent"),
        ("<p style='mask-image:linear-gradient(#0000,#0000)'>{}</p>", "transparent"),
        ("<p><font color=#FFFFFE></p>{}</font>", "the colour of its background"),
        ("<p style='color:#fff;text-shadow:0 9in red'>{}</p>", "the colour of its background"),
        ("<svg><text font-size=1>{}</text></svg>", "too small"),
        ("<svg width=0><text y=20>{}</text></svg>", "clipped"),
        (
            "<style>@keyframes a{{to{{opacity:0}}}}i{{animation:0s a both}}</style><i>{}</i>",
            "transparent",
        ),
        ("<body link=white><a href=//x.example>{}</a>", "the colour of its background"),
    ],
)
def test_hidden_text_is_unseen_and_its_way_is_named(html, way):
    reading = Reading(page(html.format("minutes agenda") + "<p>offer"))
    assert split(reading.texts) == ["offer"]
    assert split(reading.unseen) == ["minutes", "agenda"]
    assert {b"hidden text", b"hidden: " + way.encode()} <= set(reading.hiding)
    assert reading.links == reading.link_hosts == []


def test_the_amount_that_is_hidden_is_named():
    preheader = Reading(page("<p hidden>New this week</p>" + "word " * 50)).hiding
    padding = Reading(page(f"<p hidden>{'word ' * 900}</p>offer")).hiding
    assert set(padding) - set(preheader) == {b"hidden: pages", b"hidden: more than is shown"}


def test_a_title_and_what_only_outlook_shows_are_unseen_but_not_hiding():
    reading = Reading(page("<title>news</title><!--[if mso]><p>old</p><![endif]--><!-- x -->hi"))
    assert (reading.texts, split(reading.unseen), reading.hiding) == ([b"hi"], ["news", "old"], [])


def test_a_small_box_shows_only_the_start_of_its_text():
    for style in "height:20px;width:200px", "white-space:nowrap;width:200px":
        shown = seen(page(f"<p style='overflow:hidden;{style}'>first {'word ' * 900} last"))
        assert shown[0] == "first"
        assert len(shown) < 20


def test_text_that_a_style_sheet_writes_is_seen():
    assert seen(page("<style>p::after{content:'eap pills'}</style><p>ch")) == ["cheap", "pills"]


def test_text_that_fades_in_is_seen():
    sheet = "<style>@keyframes in{to{opacity:1}}p{opacity:0;animation:in 1s forwards}</style>"
    assert seen(page(f"{sheet}<p>welcome")) == ["welcome"]


def test_letters_that_take_up_room_unseen_part_words():
    assert seen(page("buy<font color=white>x</font>n<b style=font-size:0> x </b>ow")) == [
        "buy",
        "now",
    ]


def test_blocks_are_lines_and_quotations_are_marked():
    html = "<p>No\n thanks<blockquote>Buy<br>now<div>or</div></blockquote><pre>a\nb</pre>"
    assert Reading(page(html)).texts == [b"No thanks\n> Buy\n> now\n> or\na\nb"]


def test_hidden_elements_give_no_link_tag_or_size():
    shown = "<p align=left><a href='https://Shop.example:8/buy'><img src=//cdn.example/a></a>hi</p>"
    hidden = (
        "<div hidden><a class=friendly href=//bank.example>bank</a><img src=//bank.example></div>"
        f"<!-- {'friendly ' * 99} -->"
    )
    plain, padded = Reading(page(shown)), Reading(page(hidden + shown))
    assert plain.links == padded.links == [b"://Shop.example:8/buy", b"//cdn.example/a"]
    assert plain.link_hosts == padded.link_hosts == [b"shop.example"]
    assert (plain.tags, plain.markup_size) == (padded.tags, padded.markup_size)
    empty = "<a href=//bank.example> </a><a href=//bank.example><img width=1></a>"
    assert Reading(page(empty)).link_hosts == []


def test_runs_come_in_order():
    runs = labelled_runs(page("one <b hidden>two</b> three"))
    assert [(text.strip(), label) for text, label in runs if text.strip()] == [
        ("one", "shown"),
        ("two", "hidden"),
        ("three", "shown"),
    ]


def test_an_alternative_that_is_not_displayed_is_not_called_hidden():
    runs = labelled_runs(multipart(part(b"plain"), page("rich"), kind="alternative"))
    assert {text.strip(): label for text, label in runs if text.strip()} == {
        "rich": "shown",
        "plain": "alternative",
    }


def test_past_the_limit_of_work_text_is_unseen_and_a_late_sheet_still_counts():
    html = f"<i>padding</i> start {'<b></b>' * 100_000} end <style>i{{display:none}}</style>"
    reading = Reading(page(html))
    assert (split(reading.texts), split(reading.unseen)) == (["start"], ["padding", "end"])
    assert b"past the limit of work" in reading.hiding


def test_what_was_read_before_changes_nothing():
    html = "".join(f"<p style='top:calc({number}px + 1px)'>w{number}" for number in range(2000))
    first, second = seen(page(html)), seen(page(html))
    assert first == second
    assert 100 < len(first) < 2000


@pytest.mark.parametrize("length", [rb"calc(1\(+1px)", rb"min(1e\28 x)", rb"(1px\()"])
def test_a_unit_with_an_escaped_bracket_is_no_length(length):
    page = b"<p style='font-size:%b'>word" % length
    assert Reading(b"Content-Type: text/html\n\n" + page).texts == [b"word"]
