"""The Customer Support on Twitter table: a row a tweet, which names the tweet that it answers."""

import re
from collections.abc import Iterator

import msgspec

from ingest.readers.chats.assembly import Line, assemble
from ingest.readers.markup import without_entities
from ingest.readers.sources import Source
from ingest.readers.spool import Spool, scratch_database
from ingest.readers.tables import cells, read_keyed
from ingest.readers.tables.header import Row, Schema, Table
from ingest.readers.times import seconds
from ingest.readers.words import Roles
from ingest.records import RawChat
from shared import limits
from shared.chat import Role

SCHEMA = Schema(
    "twcs",
    {
        "id": "tweetid",
        "user_id": "authorid",
        "inbound": "inbound",
        "sent_at": "createdat",
        "text": "text",
        "parent": "inresponsetotweetid",
    },
    required=("id", "user_id", "inbound", "text", "parent"),
)

_ADDRESSEES = re.compile(r"^\.?(?:@\w+\s*)+")
_INITIALS = re.compile(r"(?<!\S)(?:\^ ?[A-Za-z]{1,15}|[-*/~][A-Z]{2,3})(?=(?: \(?\d/\d\)?| https?://\S+)?$)")

# `customer` is whose chat a tweet is in. It is null while only the brand has spoken, and '' once such a thread has
# branched. A customer's tweet starts a chat of its own unless it is in that customer's chat, or is the only answer.
_THREADS = """
WITH RECURSIVE placed (place, id, chat, customer) AS (
    SELECT rowid, id, id, customer FROM tweets
    WHERE NOT EXISTS (SELECT 1 FROM tweets AS above WHERE above.id = tweets.parent)
    UNION ALL
    SELECT reply.rowid, reply.id,
        iif(reply.customer IS NULL OR reply.customer IS placed.customer OR (placed.customer IS NULL AND {only}),
            chat, reply.id),
        coalesce(reply.customer, placed.customer, iif({only}, NULL, ''))
    FROM placed JOIN tweets AS reply ON reply.parent = placed.id
)
SELECT place, chat FROM placed
""".format(only="NOT EXISTS (SELECT 1 FROM tweets AS other WHERE other.parent = reply.parent AND other.id != reply.id)")


def chats(source: Source, table: Table, _roles: Roles) -> Iterator[RawChat]:
    """A chat is one customer's part of a thread, with its branches in order of time, under its first tweet's id."""
    with scratch_database() as database:
        database.execute("CREATE TABLE tweets (line, id TEXT UNIQUE, parent TEXT, customer TEXT, tweet)")
        for row in table:
            if keyed := read_keyed(source, row, _links, _tweet):
                links, content = keyed
                values = row.line, *links, *(content or (None, None))
                database.execute("INSERT OR IGNORE INTO tweets VALUES (?, ?, ?, ?, ?)", values)
        database.executescript(f"CREATE INDEX replies ON tweets (parent); CREATE TABLE threads AS {_THREADS}")
        for (line,) in database.execute("SELECT line FROM tweets WHERE rowid NOT IN (SELECT place FROM threads)"):
            source.reject(line, "this tweet is in or under a circle of replies; check in_response_to_tweet_id")
        spool, decoder = Spool(database, tuple[str | None, Line]), msgspec.msgpack.Decoder(Line)
        for chat_id, line, customer, tweet in database.execute(
            "SELECT chat, line, customer, tweet FROM threads CROSS JOIN tweets ON tweets.rowid = place "
            "ORDER BY threads.rowid"
        ):
            spool.add(chat_id, source.name, line, tweet and (customer, decoder.decode(tweet)))
        for group in spool.groups(limits.CHAT_MESSAGES, source.on_rejection):
            user_id = next((customer for customer, _ in group.rows if customer), None)
            with source.record(group.line):
                if chat := assemble([line for _, line in group.rows], id=group.key, user_id=user_id):
                    yield chat


def _links(row: Row) -> tuple[str, str | None]:
    return row.need("id", cells.identifier), row.read("parent", cells.identifier)


def _tweet(row: Row) -> tuple[str | None, bytes]:
    """Its author if that is a customer, and its packed Line."""
    customer = row.need("user_id", cells.identifier) if row.need("inbound", cells.flag) else None
    text, time = _ADDRESSEES.sub("", without_entities(row["text"])), seconds(row["sent_at"], "created_at")
    line = Line(Role.CUSTOMER, text, time) if customer else Line(Role.AGENT, _unsigned(text), time)
    return customer, msgspec.msgpack.encode(line)


def _unsigned(text: str) -> str:
    return " ".join(filter(None, (part.strip() for part in _INITIALS.split(text))))
