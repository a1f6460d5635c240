"""Judge each launch, whether it was swept or imported, and write the tables."""
