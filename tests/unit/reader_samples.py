"""Model-written samples of each file format, and a way to read one from memory."""

import io
import json
import tempfile
from pathlib import Path

import openpyxl

from ingest.readers import Layout, read_chats

TABLE = """\
chat_id,role,text,sent_at,issue_type,author_name
12,customer,"My kettle leaks, sadly",2026-03-24 14:05:00,faults,Inès Roy
13,visitor,Where is my parcel?,2026-03-04 14:05:30,delivery,Tom Ek
12,agent,"Sorry!
Is it the ""Fern"" one?",2026-03-24 14:06:00,faults,Sam Oke
13,bot,An agent will join.,2026-03-04 14:06:00,delivery,Helper
13,operator,It left today.,2026-03-04 14:07:00,delivery,Sam Oke
"""

TEXT = """\
Customer: My kettle leaks.
It is new.

Order: 5512
Auto: An agent will join.
CX: Sorry to hear it!

Customer: Où est mon colis?
CX: It left today.
"""

TWEETS = """\
tweet_id,author_id,inbound,created_at,text,response_tweet_id,in_response_to_tweet_id
3,FernHelp,False,Tue Mar 24 14:06:00 +0000 2026,@901 Sorry! Which one? ^JK,"2,4",1
2,901,True,Tue Mar 24 14:07:00 +0000 2026,@FernHelp the green &amp; white one,,3
1,901,True,Tue Mar 24 14:05:00 +0000 2026,@FernHelp my kettle leaks,3,
4,902,True,Tue Mar 24 14:08:00 +0000 2026,@FernHelp @901 mine too,5,3
5,FernHelp,False,Tue Mar 24 14:09:00 +0000 2026,@902 Send us a DM -AB,,4
"""

ITEMS = """\
SKU,Name,Category,Price,Stock,Colour,Image
12,Fern Kettle,Home > Kettles,1239.5,4,green | white,https://shop.example/k.png
13,Moss Pan,Home > Pans,12.25,0,,
"""

PURCHASES = 'customer_id,product_id,review\n7,12,"quiet, and quick"\n8,13,\n'

SHOPIFY = """\
Handle,Title,Body (HTML),Vendor,Type,Tags,Published,Option1 Name,Option1 Value,\
Variant Inventory Tracker,Variant Inventory Qty,Variant Price,Image Src
fern,Fern Kettle,<p>Quiet &amp; quick</p>,Fernware,Kettles,"steel, gift",true,Color,Red,shopify,0,29.00,
fern,,,,,,,,Green,shopify,3,39.00,
fern,,,,,,,,White,shopify,1,41.50,
fern,,,,,,,,,,,,https://shop.example/k.png
moss,Moss Pan,,Fernware,Pans,,true,Title,Default Title,,0,12.25,
reed,Reed Mug,,Fernware,Mugs,,false,Title,Default Title,shopify,9,6.00,
"""

MERCHANT = """\
id\ttitle\tdescription\tlink\tavailability\tprice\tbrand\tcolor\tsize\tproduct_type\titem_group_id
k1\tFern Kettle\tQuiet\thttps://shop.example/1\tin stock\t39.00 EUR\tFernware\tgreen/white\tS/M\tHome > Kettles\tk
p1\tMoss Pan\tA 10" pan\thttps://shop.example/2\tout_of_stock\t12.25 EUR\tFernware\t\t\tHome > Pans\t
k2\tFern Kettle\tQuiet\thttps://shop.example/3\tin_stock\t35.00 EUR\tFernware\tred\tL\tHome > Kettles\tk
"""

CHAT_MODEL = {
    "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "It leaks"}, {"type": "image_url", "image_url": {}}]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "t"}]},
        {"role": "tool", "content": "{}"},
        {"role": "assistant", "content": "Sorry!"},
    ]
}

CCAI = {
    "conversation_info": {"categories": [{"display_name": "faults"}]},
    "entries": [
        {"text": "Hello", "role": "AUTOMATED_AGENT", "user_id": 2, "start_timestamp_usec": 1774361100000000},
        {"text": "It leaks", "role": "END_USER", "user_id": 1, "start_timestamp_usec": "1774361160000000"},
        {"text": "Sorry!", "role": "AGENT", "user_id": 3, "start_timestamp_usec": 1774361220000000},
    ],
}

AMAZON_ITEM = {
    "asin": "B01",
    "title": "Fern Kettle &amp; Base",
    "description": ["<b>Quiet</b>", ""],
    "feature": ["1.7 l"],
    "category": ["Home &amp; Kitchen", "Kettles"],
    "brand": "Fernware",
    "price": "$1,039.00 - $1,045.00",
}


def _part(kind, body, author, name, minute):
    author = {"type": author, "name": name, "id": f"{author}-1"}
    return {"part_type": kind, "body": body, "author": author, "created_at": 1774361100 + 60 * minute}


INTERCOM = {
    "id": "77",
    "created_at": 1774361100,
    "source": {"body": "<p>It leaks &amp; hums</p><p>Help</p>", "author": {"type": "lead", "name": "Tom Ek", "id": 5}},
    "conversation_parts": {
        "conversation_parts": [
            _part("comment", "<p>We reply soon.</p>", "bot", "Helper", 1),
            _part("assignment", None, "admin", "Sam Oke", 2),
            _part("note", "<p>Third time this year</p>", "admin", "Lee Park", 3),
            _part("note_and_reopen", "<p>Offer nothing</p>", "admin", "Lee Park", 3),
            _part("close", "<p>A new one<br>is on its way.</p>", "admin", "Sam Oke", 4),
        ]
    },
}


def contact_item(minute, role, content, name=None):
    return {
        "Id": f"m{minute}",
        "AbsoluteTime": f"2026-03-24T14:{minute:02}:00.000Z",
        "Type": "MESSAGE",
        "ContentType": "text/plain",
        "Content": content,
        "ParticipantRole": role,
        "DisplayName": name,
    }


CONNECT = {
    "ContactId": "a",
    "InitialContactId": "a",
    "Transcript": [
        {"Id": "e", "Type": "EVENT", "ContentType": "application/x", "ParticipantRole": "AGENT", "DisplayName": "Lee"},
        contact_item(1, "CUSTOM_BOT", "Hello", "Helper"),
        contact_item(2, "CUSTOMER", "It leaks", "Tom Ek"),
        contact_item(3, "AGENT", "I will transfer you.", "Sam"),
    ],
}


def read(content, reader=read_chats, **layout):
    """The records of a file that holds `content` (bytes, text or a JSON value), and each rejection's line and cause."""
    if not isinstance(content, bytes):
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
    rejections = []
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "export").write_bytes(content)
        records = list(reader([path], rejections.append, Layout(**layout)))
    return records, [f"{rejection.line}: {rejection.cause}" for rejection in rejections]


def clean(content, reader=read_chats, **layout):
    records, rejections = read(content, reader, **layout)
    assert rejections == []
    return records


def said(chat):
    return [f"{message.role}: {message.text}" for message in chat.messages]


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()
