"""The daemon's socket. A request is one line, and so is its answer: `ok TEXT` or `failed REASON`.

The kernel says who is calling. No request names a user, an address or an identifier.
"""

import json
import logging
import socket
import socketserver
import struct
from contextlib import suppress

from hpcc_study.network.daemon.check import findings
from hpcc_study.network.daemon.errors import NetworkError
from hpcc_study.network.daemon.host import Host
from hpcc_study.network.daemon.settings import SOCKET

log = logging.getLogger(__name__)

_CREDENTIALS = struct.Struct("iII")  # process, user, group
_LONGEST_REQUEST = 64


class Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, host: Host) -> None:
        self.host = host
        SOCKET.unlink(missing_ok=True)
        super().__init__(str(SOCKET), _Caller)
        SOCKET.chmod(0o666)


class _Caller(socketserver.StreamRequestHandler):
    server: Server
    timeout = 30

    def handle(self) -> None:
        said = self.connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        uid = _CREDENTIALS.unpack(said)[1]
        try:
            self._serve(uid, self.rfile.readline(_LONGEST_REQUEST).decode("ascii", "replace").split())
        except (NetworkError, OSError) as error:
            log.warning("a request of user %d failed: %s", uid, error)
            self._answer("failed", str(error))

    def _answer(self, kind: str, text: str) -> None:
        with suppress(OSError):
            self.wfile.write(f"{kind} {' '.join(text.splitlines())}\n".encode())

    def _serve(self, uid: int, words: list[str]) -> None:
        host = self.server.host
        match words:
            case ["session"] if host.is_login:
                with host.login(uid) as pod:
                    self._answer("ok", pod)
                    self.rfile.read(1)  # The caller hangs up once it is inside.
            case ["session"]:
                self._answer("ok", host.latest_job(uid))
            case ["status"]:
                user = host.registry.known_user(uid) if uid else None
                pods = host.registry.pods(user) if user or uid == 0 else []
                self._answer("ok", json.dumps(pods))
            case ["start" | "stop" | "check", *_] if uid != 0:
                raise NetworkError("only root may ask for that")
            case ["start", job] if job.isdecimal():
                self._answer("ok", host.start_job(int(job)))
            case ["stop", job] if job.isdecimal():
                self._answer("ok", host.stop_job(int(job)))
            case ["check"]:
                self._answer("ok", json.dumps(list(findings(host))))
            case _:
                raise NetworkError("there is no such request")
