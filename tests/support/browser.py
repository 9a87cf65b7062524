"""What tests of the live page share, and a site for it or a script to call."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl

PHONE = {"width": 390, "height": 664}


def search(page, user):
    page.keyboard.press("/")
    page.keyboard.insert_text(user)
    page.keyboard.press("Enter")


def address(page):
    return dict(parse_qsl(page.evaluate("location.hash.slice(1)")))


@contextmanager
def other_site():
    """Notes the `paths` and `posts`. While `awake` is set, answers with its `status` and an empty picture or page."""
    site = SimpleNamespace(paths=[], posts=[], status=200, awake=threading.Event())
    site.awake.set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.paths.append(self.path)
            site.awake.wait()
            self.send_response(site.status)
            self.send_header("Content-Type", "image/svg+xml" if self.path.endswith(".svg") else "text/html")
            self.end_headers()
            if site.status == 200:
                self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg"/>')

        def do_POST(self):
            site.posts.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site.origin = f"http://127.0.0.1:{server.server_port}"
        try:
            yield site
        finally:
            site.awake.set()
            server.shutdown()
