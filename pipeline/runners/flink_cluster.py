"""A Flink cluster, as its REST API shows it."""

import time
from contextlib import suppress
from typing import Any

from crawlmill.errors import JobFailed, UserError
from crawlmill.storage.names import public_name

DEFAULT_PORT = 8081
RECOVERY_SECONDS = 600
_ENDED = ("FINISHED", "FAILED", "CANCELED")


class Cluster:
    def __init__(self, master: str, version: str) -> None:
        address = master if "://" in master else f"http://{master}"
        self.url = public_name(address).rstrip("/")
        if not self.url.rpartition(":")[2].isdecimal():
            self.url += f":{DEFAULT_PORT}"
        try:
            found, slots = self._ask("GET", "config")["flink-version"], self._slots()
        except (OSError, ValueError, LookupError, TypeError):
            raise UserError(
                f"no Flink answers at {self.url}; --flink_master is the job manager's REST "
                f"address, as HOST:{DEFAULT_PORT}"
            ) from None
        if not found.startswith(f"{version}."):
            raise UserError(f"{self.url} runs Flink {found}, but --flink_version is {version}")
        if not slots:
            raise UserError(f"the Flink cluster at {self.url} has no task manager")

    def wait_for_slots(self) -> int:
        deadline = time.monotonic() + RECOVERY_SECONDS
        while time.monotonic() < deadline:
            with suppress(OSError):
                if slots := self._slots():
                    return slots
            time.sleep(5)
        raise JobFailed(f"the Flink cluster at {self.url} is gone, or has no task manager left")

    def cancel(self, name: str) -> None:
        with suppress(OSError):  # a job that lives on ends when a later run takes its folder
            for job in self._ask("GET", "jobs/overview")["jobs"]:
                if job["name"] == name and job["state"] not in _ENDED:
                    self._ask("PATCH", f"jobs/{job['jid']}?mode=cancel")

    def _slots(self) -> int:
        return self._ask("GET", "overview")["slots-total"]

    def _ask(self, method: str, path: str) -> Any:
        import requests

        response = requests.request(method, f"{self.url}/v1/{path}", timeout=20)
        response.raise_for_status()
        return response.json()
