"""Hosts on one machine, made of Linux namespaces. They reach each other, and nothing else."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

_APART = ["--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
_INSIDE = "CRAWLMILL_ISOLATED"
_NETWORK = "192.0.2"
"""Set aside for examples, so no real host has such an address."""
_BOOT = """
name=$1 address=$2 folder=$3; shift 3
echo up >&0; read -r _
hostname "$name"
ip link set lo up; ip address add "$address/24" dev eth0; ip link set eth0 up
mount --bind "$folder/hosts" /etc/hosts
for place in $(findmnt --raw --noheadings --output TARGET | grep -vE '^/(proc|dev|sys)'); do
    mount --options remount,bind,ro "$place"
done
mount --types tmpfs own "$folder"; mount --types tmpfs own /dev/shm
cd "$folder"; exec "$@" </dev/null
"""


def isolate(seconds: int) -> None:
    """Runs this program again with loopback alone. It ends in time, with all that it started."""
    if os.environ.get(_INSIDE):
        ip("link set lo up")
        return
    unshare = ["unshare", *["--map-root-user"] * bool(os.geteuid()), *_APART]
    if missing := [name for name in ("unshare", "ip", "findmnt") if not shutil.which(name)]:
        skip(f"it needs Linux, with {' and '.join(missing)}")
    probe = "ip link add name one type bridge && ip link add name two type veth peer name three"
    tried = subprocess.run([*unshare, "sh", "-c", probe], capture_output=True, text=True)
    if tried.returncode:
        skip(f"network namespaces are not allowed here ({tried.stderr.strip()})")
    command = [*unshare, "timeout", "--verbose", "--kill-after=20", str(seconds), sys.executable]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with subprocess.Popen([*command, *sys.orig_argv[1:]], env=os.environ | {_INSIDE: "1"}) as run:
        try:
            raise SystemExit(run.wait())
        finally:
            run.kill()


def skip(reason: str) -> None:
    print(f"SKIPPED: {reason}")
    raise SystemExit(0)


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


class Network:
    """A host sees this machine's files read-only, and an empty `folder` of its own."""

    def __init__(self, folder: Path, names: Sequence[str], stack: ExitStack) -> None:
        self._folder, self._stack = folder, stack
        self.addresses = {name: f"{_NETWORK}.{n}" for n, name in enumerate(names, start=2)}
        lines = [f"{address} {name}\n" for name, address in self.addresses.items()]
        (folder / "hosts").write_text("".join(["127.0.0.1 localhost\n", *lines]))
        ip("link add name switch type bridge")
        ip(f"address add {_NETWORK}.1/24 dev switch")
        ip("link set switch up")

    def start(
        self, name: str, command: Sequence[object], environment: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        """The host lasts as long as its command."""
        ours, theirs = socket.socketpair()
        words = map(str, ["-", name, self.addresses[name], self._folder, *command])
        own = dict.fromkeys(("HOME", "TMPDIR"), str(self._folder))
        with ours, theirs, (self._folder / f"{name}.log").open("wb") as log:
            host = subprocess.Popen(
                ["unshare", *_APART, "sh", "-ec", _BOOT, *words],
                env={**environment, **own},
                stdin=theirs,
                stdout=log,
                stderr=log,
            )
            self._stack.enter_context(host)
            self._stack.callback(host.kill)
            ours.recv(8)
            ip(f"link add name {name} type veth peer name eth0 netns {host.pid}")
            ip(f"link set dev {name} master switch up")
            ours.send(b"\n")
        return host

    def log(self, name: str) -> str:
        return (self._folder / f"{name}.log").read_text(errors="replace")

    @contextmanager
    def cut_off(self, name: str) -> Iterator[None]:
        """The host is not told: its packets get lost."""
        ip(f"link set dev {name} nomaster")
        yield
        ip(f"link set dev {name} master switch")
