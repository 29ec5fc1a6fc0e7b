"""The labels in a Google Takeout, which names Gmail's own in the account's language."""

import csv

from crmpy.mail.mime.charsets import field_text
from crmpy.mail.stores.marks import Marks

_LONGEST_FIELD = 16_384
_NAMES = {
    "spam": """spam, junk, pourriel, correu brossa, skräppost, søppelpost, roskaposti, спам,
        ανεπιθύμητα, 迷惑メール, 垃圾邮件, 垃圾郵件, 스팸, 스팸함, ספאם, thư rác, สแปม, จดหมายขยะ,
        الرسائل غير المرغوب فيها, स्पैम, هرزنامه, šlamštas, mēstules, rämpspost, neželjena pošta,
        vsiljena pošta""",
    "trash": """trash, bin, papierkorb, corbeille, papelera, paperera, cestino, lixeira, lixo,
        caixote do lixo, prullenbak, papperskorgen, papirkurv, papirkurven, roskakori, kosz, koš,
        kôš, kuka, coș de gunoi, çöp kutusu, корзина, кошик, кошче, κάδος απορριμμάτων, ゴミ箱,
        已删除邮件, 垃圾桶, 휴지통, אשפה, thùng rác, ถังขยะ, المهملات, sampah""",
    "inbox": """inbox, posteingang, boîte de réception, recibidos, safata d'entrada,
        posta in arrivo, caixa de entrada, postvak in, inkorgen, indbakke, innboks, postilaatikko,
        odebrane, doručené, doručená pošta, beérkező levelek, gelen kutusu, входящие, вхідні,
        εισερχόμενα, 受信トレイ, 收件箱, 收件匣, 받은편지함""",
    "sent": """sent, gesendet, envoyé, envoyés, messages envoyés, enviado, enviados, enviats,
        inviato, inviati, posta inviata, verzonden, skickat, sendt, lähetetyt, wysłane, odesláno,
        elküldött, gönderildi, отправленные, надіслані, 送信済み, 已发送, 寄件備份, 보낸편지함""",
    "draft": """draft, drafts, entwurf, entwürfe, brouillon, brouillons, borrador, borradores,
        bozza, bozze, rascunho, rascunhos, concepten, utkast, kladder, luonnokset, wersje robocze,
        koncepty, piszkozatok, taslaklar, черновики, чернетки, 下書き, 草稿, 임시보관함""",
    "flagged": "starred, markiert, suivis, destacados, speciali, com estrela, met ster",
    "unread": """unread, ungelesen, non lu, non lus, no leído, no leídos, non letto, da leggere,
        não lida, não lidas, ongelezen, oläst, olästa, ulæst, ulest, lukematon, nieprzeczytane,
        nepřečtené, olvasatlan, непрочитанные, непрочитані, 未読, 未读, 未讀, 읽지않음""",
}
_MEANINGS = {name.strip(): mark for mark, names in _NAMES.items() for name in names.split(",")}


def label_marks(field: bytes) -> Marks:
    """What an X-Gmail-Labels field says. A label with a comma in it is quoted."""
    text = " ".join(field_text(field[:_LONGEST_FIELD]).decode(errors="replace").split())
    marks = Marks()
    marks.mixed = True
    marks.labels = tuple(label.strip() for row in csv.reader([text]) for label in row)
    meanings = {_MEANINGS.get(label.lower(), "") for label in marks.labels}
    vars(marks).update(dict.fromkeys(meanings - {"", "unread"}, True))
    marks.seen = "unread" not in meanings if marks.labels else None
    return marks
