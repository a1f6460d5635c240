"""What the daemon tells a caller that it cannot serve."""


class NetworkError(Exception):
    """The message is a clause that gives the cause."""
