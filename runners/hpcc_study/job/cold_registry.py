"""A node's registry for one cold start. It serves one image on loopback, at a limited rate, and counts what it sends.

Pulling needs only three requests of the OCI distribution protocol, and a real registry would need root to install.
"""

import hashlib
import os
import re
import socket
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# The files of a registry's folder. Each blob is named after its digest, without the "sha256:".
MANIFEST = "manifest.json"
MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"

_NAME, _TAG = "cold-start", "1"
_BLOB = re.compile(f"/v2/{_NAME}/blobs/sha256:([0-9a-f]{{64}})")
_CHUNK = 256 << 10
_CATCH_UP = 0.05  # The seconds of an idle link's rate that may be sent at once, since a sleep ends late.


class Registry(ThreadingHTTPServer):
    def __init__(self, folder: Path, layer_bytes: int, bytes_a_second: float) -> None:
        """A rate of 0 is no limit."""
        super().__init__(("127.0.0.1", 0), _Request)
        self.folder, self._layer_bytes, self._rate = folder, layer_bytes, bytes_a_second
        self.reference = f"127.0.0.1:{self.server_port}/{_NAME}:{_TAG}"
        self.sent = 0
        self.whole_at = 0.0  # when as much as the layer had been sent, on the monotonic clock
        self._lock, self._free_at = threading.Lock(), 0.0
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def verify_request(self, request: object, client_address: tuple[str, int] | str) -> bool:
        """The image may be private, and the node shared. Root is let in, as a daemon may pull for us."""
        return _owner(int(client_address[1]), self.server_port) in (os.getuid(), 0)

    def pass_link(self, count: int, asked_at: float) -> None:
        """Wait for as long as the link takes to carry these bytes. All connections share it."""
        with self._lock:
            now = time.monotonic()
            begins = max(self._free_at, asked_at, now - _CATCH_UP)
            self._free_at = begins + (count / self._rate if self._rate else 0)
            wait = self._free_at - now
        time.sleep(max(0, wait))

    def count(self, sent: int) -> None:
        with self._lock:
            if self.sent < self._layer_bytes <= self.sent + sent:
                self.whole_at = time.monotonic()
            self.sent += sent

    def close(self) -> None:
        self.shutdown()
        self.server_close()


def _owner(port: int, peers_port: int) -> int | None:
    """Return the user id of the socket that connects these two ports."""
    for line in Path("/proc/net/tcp").read_text().splitlines():
        _, own, peer, *others = line.split()
        if own.endswith(f":{port:04X}") and peer.endswith(f":{peers_port:04X}") and others[0] == "01":
            return int(others[4])
    return None


class _Request(BaseHTTPRequestHandler):
    server: Registry
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            # Tools try TLS first. They turn to plain HTTP once they get an answer in it.
            if self.connection.recv(1, socket.MSG_PEEK) == b"\x16":
                self.connection.recv(_CHUNK)
                self.wfile.write(b"HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n")
            else:
                super().handle()

    def log_message(self, *_: object) -> None:
        pass

    def do_HEAD(self) -> None:
        self._send_headers()

    def do_GET(self) -> None:
        asked_at = time.monotonic()
        if file := self._send_headers():
            with file.open("rb") as opened:
                while data := opened.read(_CHUNK):
                    self.server.pass_link(len(data), asked_at)
                    self.wfile.write(data)
                    self.server.count(len(data))

    def _send_headers(self) -> Path | None:
        """Return the file that is to follow."""
        file, kind = None, "application/octet-stream"
        if self.path.startswith(f"/v2/{_NAME}/manifests/"):
            manifest = self.server.folder / MANIFEST
            sha256 = hashlib.sha256(manifest.read_bytes()).hexdigest()
            if self.path.rpartition("/")[2] in (_TAG, f"sha256:{sha256}"):
                file, kind = manifest, MANIFEST_TYPE
        elif (blob := _BLOB.fullmatch(self.path)) and (self.server.folder / blob[1]).is_file():
            file = self.server.folder / blob[1]
        self.send_response(HTTPStatus.OK if file or self.path == "/v2/" else HTTPStatus.NOT_FOUND)
        self.send_header("Content-Length", str(file.stat().st_size if file else 0))
        self.send_header("Content-Type", kind)
        self.end_headers()
        return file
