"""One store for PostgreSQL and embedded SQLite, on SQLAlchemy Core."""
