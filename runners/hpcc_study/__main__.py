"""Start the command in UTF-8, the encoding of every file that it reads and writes."""

import codecs
import gc
import io
import os
import sys


def start() -> None:
    # Python fixes the encoding of paths, files and pipes when it starts.
    if codecs.lookup(sys.getfilesystemencoding()).name != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # A large study makes many small objects that live to the end, so frequent collections only cost time.
    gc.set_threshold(200_000)

    from hpcc_study.cli.main import main  # after the restart, so that it loads once

    main()


if __name__ == "__main__":
    start()
