"""A loopback server that answers as Zenodo's records API does, and fails on request."""

import hashlib
import io
import json
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", sent=None, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body[:sent])

    def do_GET(self):
        server = self.server
        if not self.path.endswith("/content"):
            files = [
                {"key": name, "size": len(body), "checksum": f"md5:{hashlib.md5(body).hexdigest()}"}
                for name, body in server.files.items()
            ]
            return self.answer(server.record_status, json.dumps({"files": files}).encode())
        first = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        server.first_bytes.append(first)
        fault = server.faults.pop(0) if server.faults else None
        body = server.files[unquote(self.path.split("/")[-2])]
        if isinstance(fault, int):
            return self.answer(fault, Retry_After=17)
        if fault == "corrupt":
            body = body[::-1]
        if first and fault != "no ranges":
            span = f"bytes {first}-{len(body) - 1}/{len(body)}"
            return self.answer(206, body[first:], 100_000 if fault == "cut" else None, Content_Range=span)
        return self.answer(200, body, 100_000 if fault == "cut" else None)


@contextmanager
def zenodo_server():
    """Set `files`, and `faults`: a status, "cut", "corrupt" or "no ranges" for each download in turn."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.first_bytes, server.record_status = {}, [], [], 200
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
