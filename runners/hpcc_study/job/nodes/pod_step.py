"""Run commands in one runtime's pods. It is a program of its own, and imports little because launches time it.

    pod_step.py PODS agent NODE COMMAND...   on a node, which counts from 0, with our standard input
    pod_step.py PODS one NODE COMMAND...     on a node
    pod_step.py PODS copies PPN COMMAND...   PPN copies on each node
    pod_step.py PODS mpi COMMAND...          mpirun on the first node, and its daemons on the others

PODS is a JSON file that pods.py writes. A command gets our folder and the job's variables. They go by standard
input, which no process list shows.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
from shlex import join, quote

# mpirun calls this in place of ssh. It leaves the command for a host in a pipe of that name.
SSH_FILE = "/tmp/hpcc-study-ssh"
SSH_SCRIPT = 'echo "${*:2}" >"$HPCC_STUDY_ORDERS/$1"'

_SET_PIPE_SIZE, _GET_PIPE_SIZE = 1031, 1032  # Not every build of Python has these names.
_ORDER = "hpcc-study-order "
# mpirun prints to standard output, and the commands for the other pods come back on standard error.
_MPIRUN = """
export HPCC_STUDY_ORDERS=$HPCC_STUDY_TMP/orders-$$
mkdir "$HPCC_STUDY_ORDERS" && (cd "$HPCC_STUDY_ORDERS" && mkfifo {hosts}) || exit
for host in {hosts}; do read -r order <"$HPCC_STUDY_ORDERS/$host" && echo "{order}$order"; done >&2 &
{mpirun} 2>&1 </dev/null; status=$?; kill $! 2>/dev/null; rm -r "$HPCC_STUDY_ORDERS"; exit $status
"""


def _input_of(text: str, *, then_ours: bool = False) -> int:
    """Return a pipe to read the text from, and with `then_ours` our own standard input after it."""
    data, (source, sink) = os.fsencode(text), os.pipe()
    if len(data) > fcntl.fcntl(sink, _GET_PIPE_SIZE):
        fcntl.fcntl(sink, _SET_PIPE_SIZE, len(data))
    os.write(sink, data)
    if then_ours:
        subprocess.Popen(["cat"], stdout=sink, stderr=subprocess.DEVNULL)
    os.close(sink)
    return source


class Step:
    def __init__(self, file: str) -> None:
        with open(file) as text:  # noqa: PTH123 (pathlib is slow to import.)
            table = json.load(text)
        self.kubectl: list[str] = table["kubectl"]
        self.pods: list[dict[str, str]] = table["pods"]
        self.started: list[subprocess.Popen[bytes]] = []
        prefixes = tuple(table["variables"])
        self.variables = {k: v for k, v in os.environ.items() if f"{k}=".startswith(prefixes)}
        os.environ.update(table["kubectl_variables"])

    def shell(self, node: int) -> list[str]:
        return [*self.kubectl, "exec", "--stdin", self.pods[node]["name"], "--", "bash", "-s"]

    def script(self, node: int, lines: str) -> str:
        variables = self.variables | {
            "HPCC_STUDY_HOST": self.pods[node]["host"],
            "HPCC_STUDY_NODE_ADDRESS": self.pods[node]["address"],
            "HPCC_STUDY_NODE_INDEX": str(node),
            "HPCC_STUDY_LIBRARY_PATH": "",
            "HOME": "/tmp",
            "SHELL": "/bin/bash",  # The image need not know the pod's user, and mpirun would warn of that.
            "TMPDIR": os.environ["HPCC_STUDY_TMP"],
        }
        exports = join(f"{name}={value}" for name, value in variables.items())
        return f"export {exports}\ncd {quote(os.getcwd())} || exit\n{lines}\n"  # noqa: PTH109

    def start(self, node: int, stdin: int, stderr: int | None = None) -> "subprocess.Popen[bytes]":
        self.started.append(subprocess.Popen(self.shell(node), stdin=stdin, stderr=stderr))
        if stdin != subprocess.PIPE:
            os.close(stdin)
        return self.started[-1]

    def become(self, node: int, stdin: int) -> int:
        os.dup2(stdin, 0)
        os.execvp(self.kubectl[0], self.shell(node))

    def agent(self, node: str, *command: str) -> int:
        """bash reads a pipe no further than the line that it runs, so the rest is the command's."""
        script = self.script(int(node), f"exec {join(command)}")
        return self.become(int(node), _input_of(script, then_ours=True))

    def one(self, node: str, *command: str) -> int:
        lines = f"HPCC_STUDY_COPY=0 {join(command)} </dev/null; exit"
        return self.become(int(node), _input_of(self.script(int(node), lines)))

    def copies(self, ppn: str, *command: str) -> int:
        """Return as soon as one node's copies fail, since the others may be waiting for them."""
        copies = f"{os.environ['HPCC_STUDY_SCRIPTS']}/node/copies.sh"
        for node in range(len(self.pods)):
            line = join(["bash", copies, str(node * int(ppn)), ppn, *command])
            self.start(node, _input_of(self.script(node, f"{line} </dev/null; exit")))
        for _ in self.pods:
            if status := os.waitstatus_to_exitcode(os.wait()[1]):
                return status
        return 0

    def mpi(self, *mpirun: str) -> int:
        """The other pods' shells start at once, so that they are there when mpirun asks for its daemons."""
        if len(self.pods) == 1:
            return self.one("0", *mpirun)
        hosts = join(pod["address"] for pod in self.pods[1:])
        script = self.script(0, _MPIRUN.format(hosts=hosts, order=_ORDER, mpirun=join(mpirun)))
        first = self.start(0, _input_of(script), subprocess.PIPE)
        waiting = [(node, self.start(node, subprocess.PIPE)) for node in range(1, len(self.pods))]
        assert first.stderr
        for line in map(os.fsdecode, first.stderr):
            if not line.startswith(_ORDER):
                os.write(2, os.fsencode(line))
                continue
            node, shell = waiting.pop(0)
            assert shell.stdin
            with shell.stdin as orders:
                daemon = join(["bash", "-c", line.removeprefix(_ORDER)])
                orders.write(os.fsencode(self.script(node, f"{daemon} </dev/null; exit")))
        if first.wait() == 0 and not waiting:
            for shell in self.started:
                shell.wait()
        return first.returncode


def main(file: str, verb: str, *arguments: str) -> int:
    step = Step(file)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        status: int = getattr(step, verb)(*arguments)
    except BrokenPipeError:  # kubectl has said why.
        status = 1
    finally:
        for process in step.started:
            process.kill()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
