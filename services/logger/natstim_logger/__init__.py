"""The logger service: sessions, textures and answers in SQLite."""
