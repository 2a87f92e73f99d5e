"""The sandbox on macOS: a view, as a Seatbelt profile. Of its rules, the last match wins."""

from pathlib import Path

from tools.sandbox.view import View

PROGRAM = "/usr/bin/sandbox-exec"
BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read*)
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|ptmx|fd/[0-9]+|ttys[0-9]+)$"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
NETWORK = """\
(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration"
  "com.apple.SystemConfiguration.configd" "com.apple.networkd" "com.apple.trustd.agent"))"""
RULES = {
    "read": "(allow file-read* {0})\n(deny file-write* {0})",
    "write": "(allow file-read* file-write* {0})",
    "hidden": "(deny file-read-data file-write* {0})",
    "socket": "(allow network-outbound (remote unix-socket {0}))",
    "device": "(allow file-read* file-write* file-ioctl {0})",
}


def profile(view: View, network: bool, root: Path, temporary: Path) -> str:
    # Rules go by name, so unlike a mount they also cover a `.git` that is not there yet.
    places: View = {**view, temporary: "write", root / ".git": "read"}
    rules = [RULES[access].format(_below(path)) for path, access in sorted(places.items())]
    own_sockets = f"(allow network-bind network-outbound {_below(temporary)})"
    return "\n".join([BASE, *([NETWORK] if network else []), *rules, own_sockets])


def _below(path: Path) -> str:
    quoted = str(path).replace("\\", "\\\\").replace('"', '\\"')
    return f'(subpath "{quoted}")'
