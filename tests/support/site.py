"""A web site on loopback."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site:
    """`pages` maps a path to (status, headers, body), or to a function that gives that."""

    def __init__(self, **pages):
        self.pages, self.asked = {f"/{name}": page for name, page in pages.items()}, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.asked.append(self.path)
                page = site.pages.get(self.path, (404, {}, b""))
                status, headers, body = page() if callable(page) else page
                with contextlib.suppress(ConnectionError):  # The client may have had enough.
                    self.send_response(status)
                    for header in headers.items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def html(text, encoding="utf-8"):
    return 200, {"Content-Type": f"text/html; charset={encoding}"}, text.encode(encoding)


def moved(url):
    return 302, {"Location": url}, b""
