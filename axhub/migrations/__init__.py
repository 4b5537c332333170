"""Alembic migrations, applied when a hub starts."""
