"""The product catalogue, and who bought what."""

import hashlib
import secrets
from collections.abc import Collection, Iterable, Sequence

import msgspec
import sqlalchemy as sa

from shared.shopping import Product, Purchase
from shared.store import tables
from shared.store.database import Database, execute_many

_ITEMS, _PURCHASES = tables.items.c, tables.purchases.c
_PRODUCTS = sa.select(*(_ITEMS[name] for name in Product.__struct_fields__))
_CHANGED = _PRODUCTS.add_columns(_ITEMS.revision).where(_ITEMS.revision > sa.bindparam("since"))
_TITLES = sa.select(_ITEMS.id, _ITEMS.title).where(_ITEMS.id.in_(sa.bindparam("ids", expanding=True)))
_BOUGHT = (
    sa.select(_PURCHASES.item_id)
    .where(_PURCHASES.user_key == sa.bindparam("user"))
    .order_by(_PURCHASES.number.desc())
    .limit(sa.bindparam("most"))
)


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def merge(self, products: Sequence[Product]) -> None:
        """Add items, replacing any with the same id. Only those that differ get a new revision."""
        with self._database.transaction() as connection:
            # This row's lock makes importers take turns, so revisions become visible in their order.
            mark = {"name": "catalog_revision", "value": secrets.token_hex(8)}
            connection.execute(self._database.upsert(tables.installation), mark)
            revision = 1 + _latest_revision(connection)
            rows = {p.id: msgspec.structs.asdict(p) | {"digest": _digest(p), "revision": revision} for p in products}
            execute_many(connection, self._database.upsert(tables.items, if_changed="digest"), list(rows.values()))

    def merge_purchases(self, purchases: Sequence[Purchase]) -> None:
        """A user and an item are one purchase, which keeps the place in order that it first got."""
        with self._database.transaction() as connection:
            counter = self._database.insert(tables.installation).values(name="purchases", value=str(len(purchases)))
            more = sa.cast(sa.cast(tables.installation.c.value, sa.BigInteger) + len(purchases), sa.Text)
            counted = counter.on_conflict_do_update(index_elements=["name"], set_={"value": more})
            first = int(connection.execute(counted.returning(tables.installation.c.value)).scalar_one()) - len(
                purchases
            )
            rows: dict[tuple[bytes, str], dict[str, object]] = {}
            for number, (user_key, item_id, aspects) in enumerate(purchases, first):
                row = rows.setdefault((user_key, item_id), {"user_key": user_key, "item_id": item_id, "number": number})
                row["aspects"] = " ".join(map(":".join, aspects))
            execute_many(connection, self._database.upsert(tables.purchases, ["aspects"]), list(rows.values()))

    def revision(self) -> str | None:
        """A value that changes with every import of items."""
        with self._database.transaction() as connection:
            query = sa.select(tables.installation.c.value).filter_by(name="catalog_revision")
            revision: str | None = connection.scalar(query)
            return revision

    def titles(self) -> list[str]:
        with self._database.transaction() as connection:
            return list(connection.scalars(sa.select(_ITEMS.title)))

    def is_empty(self) -> bool:
        with self._database.transaction() as connection:
            return connection.scalar(sa.select(_ITEMS.id).limit(1)) is None

    def unknown_purchases(self) -> int:
        """How many are of items that the catalogue lacks."""
        query = sa.select(sa.func.count()).where(~sa.exists().where(_ITEMS.id == _PURCHASES.item_id))
        with self._database.transaction() as connection:
            return connection.execute(query.select_from(tables.purchases)).scalar_one()

    def load(self) -> tuple[list[Product], dict[int, Purchase], int]:
        """All items, the purchases of them by number and in order, and the items' revision."""
        bought = sa.select(tables.purchases).join(tables.items, _ITEMS.id == _PURCHASES.item_id)
        with self._database.snapshot() as connection:
            products = _products(connection.execute(_PRODUCTS.execution_options(yield_per=10_000)))
            rows = connection.execute(bought.order_by(_PURCHASES.number).execution_options(yield_per=10_000))
            purchases = {number: Purchase(user, item, _pairs(aspects)) for user, item, number, aspects in rows}
            return sorted(products, key=lambda product: product.id), purchases, _latest_revision(connection)


def changed_since(connection: sa.Connection, revision: int) -> tuple[list[Product], int]:
    """The items that changed after a revision, and the revision that they bring it to."""
    rows = connection.execute(_CHANGED, {"since": revision}).all()
    return _products(rows), max((row.revision for row in rows), default=revision)


def titles_of(connection: sa.Connection, ids: Collection[str]) -> dict[str, str]:
    return {row.id: row.title for row in connection.execute(_TITLES, {"ids": list(ids)})} if ids else {}


def bought_by(connection: sa.Connection, user_key: bytes, most: int) -> list[str]:
    """The ids of a user's latest items, the latest last."""
    return list(connection.scalars(_BOUGHT, {"user": user_key, "most": most}))[::-1]


def _products(rows: Iterable[Sequence[object]]) -> list[Product]:
    return [msgspec.convert(dict(zip(Product.__struct_fields__, row, strict=False)), Product) for row in rows]


def _pairs(aspects: str) -> tuple[tuple[str, str], ...]:
    return tuple(pair.partition(":")[::2] for pair in aspects.split())


def _digest(product: Product) -> bytes:
    return hashlib.blake2b(msgspec.json.encode(product, order="deterministic"), digest_size=12).digest()


def _latest_revision(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(_ITEMS.revision))) or 0
