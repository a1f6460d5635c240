"""A client of etcd's JSON interface. etcd admits only those who have the key, which only root can read."""

import json
import ssl
from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from typing import Any, NamedTuple

from hpcc_study.network.daemon.errors import NetworkError
from hpcc_study.network.daemon.settings import CERTIFICATE_FILE, KEY_FILE, Settings

_PATIENCE = 10
_QUIET_WATCH = 30  # A watch ends after so many seconds without news, since its connection may be dead.


class Entry(NamedTuple):
    value: Any
    lease: str


class Snapshot(NamedTuple):
    prefix: str
    revision: int
    entries: dict[str, Entry]


def _encode(text: str) -> str:
    return b64encode(text.encode()).decode()


def _range(prefix: str) -> dict[str, str]:
    return {"key": _encode(prefix), "range_end": _encode(prefix[:-1] + chr(ord(prefix[-1]) + 1))}


def _post(connection: HTTPSConnection, path: str, request: Mapping[str, object]) -> HTTPResponse:
    connection.request("POST", f"/v3/{path}", json.dumps(request).encode())
    response = connection.getresponse()
    if response.status != 200:
        raise NetworkError(f"etcd refuses: {response.read(300).decode(errors='replace')}")
    return response


class Etcd:
    def __init__(self, settings: Settings) -> None:
        self._address = settings.gateway, settings.etcd_port
        self._tls = ssl.create_default_context(cafile=settings.folder / CERTIFICATE_FILE)
        self._tls.load_cert_chain(settings.folder / CERTIFICATE_FILE, settings.folder / KEY_FILE)
        self._idle: deque[HTTPSConnection] = deque(maxlen=4)  # A handshake takes longer than a request.

    def _connection(self, seconds: int) -> HTTPSConnection:
        return HTTPSConnection(*self._address, timeout=seconds, context=self._tls)

    def _unreachable(self, error: Exception) -> NetworkError:
        return NetworkError(f"etcd on {self._address[0]} cannot be reached: {error}")

    def _exchange(self, connection: HTTPSConnection, path: str, request: Mapping[str, object]) -> Any:
        try:
            answer = json.load(_post(connection, path, request))
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        return answer

    def _call(self, path: str, **request: object) -> Any:
        """etcd may have been restarted since an idle connection was made. Each of our requests can be repeated."""
        with suppress(IndexError, OSError, HTTPException):
            return self._exchange(self._idle.pop(), path, request)
        try:
            return self._exchange(self._connection(_PATIENCE), path, request)
        except (OSError, HTTPException) as error:
            raise self._unreachable(error) from None

    def read(self, prefix: str) -> Snapshot:
        answer = self._call("kv/range", **_range(prefix))
        entries = {
            b64decode(pair["key"]).decode(): Entry(
                json.loads(b64decode(pair["value"])), pair.get("lease", "")
            )
            for pair in answer.get("kvs", ())
        }
        return Snapshot(prefix, int(answer["header"]["revision"]), entries)

    def change(self, seen: Snapshot, put: Mapping[str, Entry] = {}, delete: Sequence[str] = ()) -> bool:
        """Make all of the changes, or none if a key under the snapshot's prefix was written since."""
        is_unchanged = {"target": "MOD", "result": "LESS", "mod_revision": seen.revision + 1}
        steps: list[object] = [
            {"request_delete_range": {"key": _encode(key)}} for key in delete if key not in put
        ]
        for key, (value, lease) in put.items():
            pair = {"key": _encode(key), "value": _encode(json.dumps(value)), "lease": lease or 0}
            steps.append({"request_put": pair})
        answer = self._call("kv/txn", compare=[_range(seen.prefix) | is_unchanged], success=steps)
        return bool(answer.get("succeeded"))

    def put(self, key: str, value: object) -> None:
        self._call("kv/put", key=_encode(key), value=_encode(json.dumps(value)))

    def grant_lease(self, seconds: int) -> str:
        return str(self._call("lease/grant", TTL=seconds)["ID"])

    def renew_lease(self, lease: str) -> None:
        self._call("lease/keepalive", ID=lease)

    def watch(self, prefix: str) -> Iterator[list[str]]:
        """Yield the keys that change. The first list is empty, and says that the watch has begun."""
        with closing(self._connection(_QUIET_WATCH)) as connection:
            try:
                for line in _post(connection, "watch", {"create_request": _range(prefix)}):
                    if not line.endswith(b"\n") or "result" not in (news := json.loads(line)):
                        raise NetworkError("etcd has ended a watch")
                    yield [
                        b64decode(event["kv"]["key"]).decode() for event in news["result"].get("events", ())
                    ]
            except TimeoutError:
                return
            except (OSError, HTTPException) as error:
                raise self._unreachable(error) from None
