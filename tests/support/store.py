from shared.store import tables


def dump(database):
    """Every row of every table, as text."""
    with database.transaction() as connection:
        rows = [row for table in tables.metadata.sorted_tables for row in connection.execute(table.select())]
    return "\n".join(sorted(repr(tuple(row)) for row in rows))
