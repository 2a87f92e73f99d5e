"""Runs a program on a pseudo-terminal and types to it, a line whenever it falls silent.

Its text is run inside the sandbox, as `python -IS -c TEXT INPUT PROGRAM...`.
"""

import os
import pty
import select
import sys
import termios

QUIET_SECONDS = 0.3  # A program may discard what is typed before it prompts.
ROWS, COLUMNS = 24, 80


def main(typed: str, argv: list[str]) -> int:
    pid, terminal = pty.fork()
    if not pid:
        termios.tcsetwinsize(0, (ROWS, COLUMNS))
        os.execvp(argv[0], argv)
    lines = os.fsencode(typed).splitlines(keepends=True)
    while True:
        if not select.select([terminal], [], [], QUIET_SECONDS if lines else None)[0]:
            os.write(terminal, lines.pop(0).replace(b"\n", b"\r"))  # As the Enter key sends.
        elif shown := _read(terminal):
            sys.stdout.buffer.write(shown)
            sys.stdout.buffer.flush()
        else:
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            return code if code >= 0 else 128 - code


def _read(terminal: int) -> bytes:
    try:
        return os.read(terminal, 65536)
    except OSError:  # Linux's way to say that the program has closed its terminal.
        return b""


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
