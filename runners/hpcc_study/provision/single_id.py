"""Be root for a build, in a user namespace that has only the user's own id. It needs no range in /etc/subuid.

Package managers give some files to other users and groups, which such a namespace lacks. So a seccomp filter
answers those calls with success and does nothing, and every file stays root's. Unlike a preloaded library,
the filter acts in any image, whatever its C library.

This file is also the program that sets the filter, so it imports nothing of ours.
"""

import ctypes
import os
import subprocess
import sys

AS_ROOT = ("unshare", "--map-root-user", "--mount", sys.executable, "-I", "-S", __file__)

_SKIPPED_CALLS = ("chown", "fchown", "lchown", "fchownat", "setgroups")
_ALLOW, _RETURN_ZERO = 0x7FFF0000, 0x00050000  # SCMP_ACT_ALLOW and SCMP_ACT_ERRNO(0) in seccomp.h
_NO_NEW_PRIVILEGES = 3  # SCMP_FLTATR_CTL_NNP


def why_refused() -> str:
    """Try it, and say why it does not work here. The answer is empty if it works."""
    try:
        done = subprocess.run([*AS_ROOT, "true"], capture_output=True, errors="replace")
    except OSError as error:
        return f"{error.filename}: {error.strerror}"
    return (done.stderr.strip() or f"it ended with status {done.returncode}") if done.returncode else ""


def _set_filter() -> None:
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(_ALLOW))
    statuses = [seccomp.seccomp_attr_set(rules, _NO_NEW_PRIVILEGES, 0)]
    for name in _SKIPPED_CALLS:
        # A call that this architecture lacks has a negative number.
        if (number := seccomp.seccomp_syscall_resolve_name(name.encode())) >= 0:
            statuses.append(seccomp.seccomp_rule_add_array(rules, _RETURN_ZERO, number, 0, None))
    if status := min(*statuses, seccomp.seccomp_load(rules)):
        raise OSError(f"a seccomp filter cannot be set: {os.strerror(-status)}")


if __name__ == "__main__":
    import signal

    try:
        _set_filter()
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which the build would inherit.
        os.umask(0o022)
        os.execvp(sys.argv[1], sys.argv[1:])
    except OSError as failure:
        sys.exit(str(failure))
