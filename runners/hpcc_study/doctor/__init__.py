"""Check a site before any node-hour is spent."""
