"""The daemon of the per-user network. It runs as root on every host, with the standard library alone."""
