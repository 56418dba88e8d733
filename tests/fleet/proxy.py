# SPDX-License-Identifier: GPL-2.0-or-later
"""Passes requests on to a port of 127.0.0.1, and spoils one. Writes its own port to ./port.

./fault holds "N HOW" for the N-th request from then on, and is removed when that comes.
"""

import http.client
import http.server
import sys
import time
from pathlib import Path


class Proxy(http.server.BaseHTTPRequestHandler):
    def take_fault(self) -> str:
        plan = Path("fault")
        if not plan.exists():
            return ""
        count, how = plan.read_text().split()
        if int(count) > 1:
            plan.write_text(f"{int(count) - 1} {how}")
            return ""
        plan.unlink()
        return how

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        fault = self.take_fault()
        if fault == "hang":
            time.sleep(3600)
        if fault == "lose-request":
            return
        server = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
        sent = body[: len(body) // 2] if fault == "cut-request" else body
        server.request("POST", self.path, sent, dict(self.headers))
        if fault == "cut-request":
            server.close()
            return
        answer = server.getresponse()
        content = answer.read()
        if fault == "lose-answer":
            return
        self.send_response(answer.status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "cut-answer" else content)

    def log_message(self, format: str, *args: object) -> None:
        pass


listener = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
Path("port").write_text(str(listener.server_port))
listener.serve_forever()
