"""Give the tests' child processes the signals that they would have at a terminal, and order the tests."""

import signal


def pytest_configure():
    # A shell starts a background job with SIGINT and SIGQUIT ignored, and nohup does so with SIGHUP. Children
    # inherit an ignored signal, but a signal that has a handler goes back to its default in them.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    # The files that take longest start first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: {"sites": 0, "emulated": 1, "sweeps": 2}.get(item.path.parent.name, 3))
