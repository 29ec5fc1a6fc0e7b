import random

from imapclient.response_parser import parse_fetch_response

from crmpy.accounts.imap_client import usual_answers

ITEMS = [
    b"FLAGS ()", rb"FLAGS (\Seen $Junk non-junk)", b"RFC822.SIZE 5120", b"X-GM-MSGID 1278455344230",
    b'INTERNALDATE " 7-Jul-1996 02:44:25 -0730"', b'INTERNALDATE "29-Feb-2024 23:00:00 +0100"',
]  # fmt: skip
ODD_ITEMS = [
    b"FLAGS (12 NIL)", b'FLAGS ("a b")', b"FLAGS (a[b c])", b"MODSEQ (4)", b"RFC822.SIZE 012",
    b"INTERNALDATE NIL", b'INTERNALDATE "31-Feb-2024 23:00:00 +0100"', b"BODY[] NIL", b"uid 9",
]  # fmt: skip


def replies_of(draw, items):
    for number in range(1, draw.randrange(2, 5)):
        uid = b"UID %d" % draw.randrange(1, 5)
        if draw.random() < 0.3:
            yield b"%d (%b BODY[] {6}" % (number, uid), b"a\r\n) ("
            yield b")" if items is ITEMS else draw.choice([b")", b" FLAGS ())"])
        else:
            chosen = [uid, *draw.sample(items, draw.randrange(4))]
            draw.shuffle(chosen)
            yield b"%d (%b)" % (number, b" ".join(chosen))


def by_the_library(replies):
    found = parse_fetch_response(replies, normalise_times=False)
    return {uid: {k: v for k, v in parts.items() if k != b"SEQ"} for uid, parts in found.items()}


def test_the_short_cut_reads_usual_replies_as_the_library_does_and_declines_others():
    draw, declined = random.Random(1), 0
    for _ in range(500):
        usual, odd = list(replies_of(draw, ITEMS)), list(replies_of(draw, ITEMS + ODD_ITEMS))
        assert usual_answers(usual) == by_the_library(usual)
        assert usual_answers(odd) in (None, by_the_library(odd))
        declined += usual_answers(odd) is None
    assert declined > 100
    for broken in None, b"1 (", b"1 (UID 4", b"1 (UID 4 )", b"1 (FLAGS ())":
        assert usual_answers([broken]) is None
