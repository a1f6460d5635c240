"""Stage 2: job scripts and decks."""
