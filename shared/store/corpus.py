"""Reading the closed chats, to train and to evaluate."""

from collections import defaultdict

import sqlalchemy as sa

from shared.chat import Chat, Message, Pair, spoken
from shared.store import tables
from shared.store.conversations import read_message
from shared.store.database import Database


def load_chats(database: Database) -> list[Chat]:
    """Every closed chat in which someone spoke, oldest first; or, unless most have a time, in the order of `draw`."""
    messages: defaultdict[bytes, list[Message]] = defaultdict(list)
    pairs: defaultdict[bytes, list[Pair]] = defaultdict(list)
    with database.snapshot() as connection:
        rows = list(connection.execute(sa.select(tables.conversations).where(tables.conversations.c.closed)))
        for key, _seq, _step, *message in connection.execute(_in_order(tables.messages)):
            messages[key].append(read_message(*message))
        for key, *pair in connection.execute(_in_order(tables.pairs)):
            pairs[key].append(Pair(*pair))
    dated = 2 * sum(row.started_at is not None for row in rows) > len(rows)
    rows.sort(key=lambda row: ((dated and row.started_at) or 0, row.draw, row.digest or row.key))
    return [
        Chat(row.key, messages[row.key], pairs[row.key], row.issue_type, row.sub_issue_type, row.user_key)
        for row in rows
        if spoken(messages[row.key])
    ]


def _in_order(table: sa.Table) -> sa.Executable:
    closed = sa.select(table).join(tables.conversations).where(tables.conversations.c.closed)
    return closed.order_by(*table.primary_key).execution_options(yield_per=10_000)
