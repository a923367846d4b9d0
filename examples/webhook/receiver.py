"""Prints each notice that is posted to port 8000, as a line of JSON."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print(json.dumps(notice), flush=True)
        self.send_response(200)
        self.end_headers()


ThreadingHTTPServer(("", 8000), Receiver).serve_forever()
