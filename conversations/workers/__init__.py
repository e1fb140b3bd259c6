"""What workers tell each other through Redis. Any of it may be lost: the database has the truth."""
