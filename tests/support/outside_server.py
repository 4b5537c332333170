"""An MCP server that is not ours, over stdio or HTTP. A test steers it through files.

It lists `tools.json`, notes each start and call in `log.jsonl`, and answers with `reply.json`.
"""

import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
SESSION = str(os.getpid())


def note(**entry):
    with (FOLDER / "log.jsonl").open("a") as log:
        log.write(json.dumps(entry) + "\n")


def answer(message):
    method, params = message["method"], message.get("params", {})
    if method == "initialize":
        about = {"name": "made-up", "version": SESSION}
        result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about}
    elif method == "tools/list":
        tools, at = json.loads((FOLDER / "tools.json").read_bytes()), int(params.get("cursor", 0))
        more = {"nextCursor": str(at + 3)} if tools[at + 3 :] else {}
        result = {"tools": tools[at : at + 3], **more}
    else:
        note(call=params["name"], arguments=params.get("arguments"))
        result = json.loads((FOLDER / "reply.json").read_bytes())
        if result == "die":
            os._exit(1)
        if result == "hang":
            time.sleep(120)
    return json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_known = message["method"] == "initialize" or self.headers["Mcp-Session-Id"] == SESSION
        if self.headers["Authorization"] != "Bearer made-up-token":
            status = 401
        else:
            status = 404 if not is_known else 200 if "id" in message else 202
        body = f"data:\r\n\r\ndata: {answer(message)}\r\n\r\n" if status == 200 else ""
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Mcp-Session-Id", SESSION)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


note(pid=os.getpid(), env=dict(os.environ))
if "PORT" in os.environ:
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
print("A banner, which is no message", flush=True)  # noqa: T201
for line in sys.stdin:
    if "id" in (received := json.loads(line)):
        print(answer(received), flush=True)  # noqa: T201
