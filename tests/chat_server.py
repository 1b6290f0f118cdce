"""A mock of a chat server, on a free port of this machine."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def calling_at_once(request):
    legal = request["messages"][-1]["content"].rpartition("Legal moves: ")[2].split(", ")
    return completion(f"Move: {next(move for move in ['call', 'pass', 'discard', 'draw'] if move in legal)}")


def completion(content, finish_reason="stop", **changes):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": content}}
    usage = {"prompt_tokens": 100, "completion_tokens": 3, "total_tokens": 103}
    return 200, {
        "id": "0",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [choice],
        "usage": usage,
    } | changes


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
        status, body = self.server.first.pop(0) if self.server.first else self.server.answer(request)
        if status is None:  # a dropped connection
            return
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *said):
        pass


@contextlib.contextmanager
def chat_server(answer=calling_at_once):
    """It has `url` and `requests`. It gives the statuses and bodies in `first`, and then those of `answer`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.first, server.requests = answer, [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
