"""The per-user network: its set-up, and the client of its daemon."""
