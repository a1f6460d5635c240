"""A study as its files and its site define it, before any job runs."""
