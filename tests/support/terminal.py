"""A program in a real terminal: one pane of a private tmux server."""

import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

PATIENCE = 30
POLL = 0.02
BYTES_PER_COMMAND = 500  # tmux refuses a long command.
SETTINGS = """
set -g default-terminal tmux-256color
set -g escape-time 0
set -g remain-on-exit on
set -g remain-on-exit-format ''
set -g status off
"""


class Terminal:
    """`env` is the program's whole environment, but for what describes the terminal."""

    def __init__(self, argv, cwd, env, size=(80, 24)):
        self._argv, self._cwd, self._size = [str(word) for word in argv], cwd, size
        inherited = {k: str(v) for k, v in env.items() if k not in ("TMUX", "COLUMNS", "LINES")}
        self._env = inherited | {"LC_ALL": "C.UTF-8", "COLORTERM": "truecolor"}
        self._open = False

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="tmux-")  # A socket's path is short.
        self._settings = Path(self._folder.name, "settings")
        self._settings.write_text(SETTINGS)
        width, height = self._size
        where = ("-x", width, "-y", height, "-c", self._cwd)
        command = ("/bin/sh", "-c", f"exec {shlex.join(self._argv)}")
        self.pid = int(self._tmux("new-session", "-dPF", "#{pane_pid}", *where, *command))
        self._open = True
        return self

    def __exit__(self, *error):
        self.hang_up()
        self._folder.cleanup()

    def type(self, text):
        self.send_bytes(text.encode())

    def press(self, *keys):
        """Keys as tmux names them: Enter, Escape, BSpace, Up, C-c, M-Enter."""
        self._tmux("send-keys", *keys)

    def send_bytes(self, data):
        for start in range(0, len(data), BYTES_PER_COMMAND):
            self._tmux("send-keys", "-H", *data[start : start + BYTES_PER_COMMAND].hex(" ").split())

    def paste(self, text):
        """As terminals do it: in brackets if the program asked for them, and with CR for LF."""
        self._tmux("load-buffer", "-", stdin=text.replace("\r\n", "\n").encode())
        self._tmux("paste-buffer", "-dp")

    def screen(self):
        return self._tmux("capture-pane", "-p")

    def ansi(self):
        return self._tmux("capture-pane", "-peN")

    def cursor(self):
        x, y = self._ask("#{cursor_x} #{cursor_y}").split()
        return int(x), int(y)

    def resize(self, width, height):
        self._tmux("resize-window", "-x", width, "-y", height)

    def wait_for(self, wanted):
        """Return the screen once it holds the text, or once `wanted(screen)` is true."""
        deadline = time.monotonic() + PATIENCE
        while True:
            screen = self.screen()
            if wanted(screen) if callable(wanted) else wanted in screen:
                return screen
            assert time.monotonic() < deadline, f"waited in vain for {wanted!r}:\n{screen}"
            time.sleep(POLL)

    def wait_exit(self):
        """The exit status, or minus the signal that ended the program."""
        ending = "#{pane_dead_status}#{?pane_dead_signal,-#{pane_dead_signal},}"

        def has_ended(_):
            self._tmux("run-shell", "-b", "true")  # tmux can miss a child's end until the next.
            return self._ask(ending)

        self.wait_for(has_ended)
        return int(self._ask(ending))

    def hang_up(self):
        """Close the terminal under the program, as a lost SSH link does."""
        if self._open:
            self._open = False
            self._tmux("kill-server")

    def _ask(self, question):
        return self._tmux("display-message", "-p", question).strip()

    def _tmux(self, *words, stdin=b""):
        server = ["-u", "-S", self._settings.with_name("socket"), "-f", self._settings]
        done = subprocess.run(
            [shutil.which("tmux"), *map(str, [*server, *words])],
            input=stdin,
            env=self._env,
            capture_output=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()
