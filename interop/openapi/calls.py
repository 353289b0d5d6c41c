"""The service must get the same through zeromcp as from FastAPI's own client.

The same calls are made through FastMCP, and what differs there is printed.
"""

import asyncio
import json
import os
import socket
import tempfile
import threading
from pathlib import Path

import httpx2
import uvicorn
from fastapi.testclient import TestClient
from fastmcp import Client, FastMCP
from fastmcp.client.transports import StdioTransport
from service import app

LONG = 12345678901234567890123
ODD = "é &=?#%2F+"
TREE = {"name": "a", "size": LONG, "children": [{"name": "b", "size": None}]}
QUERY = {"text": ODD, "tags": ["a,b", "c"], "exact": True}
FORM = {"user": ODD, "roles": ["a", "b"]}
FILE = {"filename": "a.png", "mimeType": "image/png", "base64": "AP8="}

# Each has a tool, its arguments, and the same request as FastAPI's client is told to make it.
CALLS = [
    (
        "in_path",
        {"name": "é &=?#+", "number": LONG},
        "GET",
        f"/items/%C3%A9%20&=%3F%23+/{LONG}",
        {},
    ),
    ("in_query", QUERY, "GET", "/search", {"params": QUERY}),
    ("in_query", {**QUERY, "page": "x"}, "GET", "/search", {"params": {**QUERY, "page": "x"}}),
    ("query_model", {"limit": 5}, "GET", "/window", {"params": {"limit": 5}}),
    (
        "header_and_cookie",
        {"x-trace": "t 1", "session": "s=1"},
        "GET",
        "/who",
        {"headers": {"x-trace": "t 1", "cookie": "session=s=1"}},
    ),
    ("json_body", TREE, "POST", "/nodes", {"json": TREE}),
    ("clashing_names", {"name": "n", "body": TREE}, "PUT", "/nodes/n", {"json": TREE}),
    ("list_body", {"body": [LONG, 1]}, "POST", "/sum", {"json": [LONG, 1]}),
    ("form", FORM, "POST", "/login", {"data": FORM}),
    (
        "upload",
        {"file": FILE, "note": ODD},
        "POST",
        "/upload",
        {"files": {"file": ("a.png", b"\0\xff", "image/png")}, "data": {"note": ODD}},
    ),
    (
        "uploads",
        {"files": ["a", "b"]},
        "POST",
        "/uploads",
        {"files": [("files", b"a"), ("files", b"b")]},
    ),
    ("no_content", {"name": "n"}, "DELETE", "/nodes/n", {}),
]


def is_same(result, response):
    text = "".join(block.text for block in result.content)
    if result.is_error != response.is_error:
        return False
    if response.is_error:
        return str(response.status_code) in text and response.text in text
    try:
        return not response.content or json.loads(text) == response.json()
    except ValueError:
        return False


async def differences(client, prefix):
    found = []
    async with client:
        for tool, arguments, method, path, options in CALLS:
            expected = TestClient(app).request(method, path, **options)
            assert expected.status_code in (200, 204, 422), expected
            result = await client.call_tool_mcp(prefix + tool, arguments)
            if not is_same(result, expected):
                got = "".join(block.text for block in result.content)
                found.append(f"{tool}: {got[:200]!r}, not {expected.text[:200]!r}")
    return found


async def main(origin, home):
    config = Path(home, "zeromcp.config.json")
    config.write_text(json.dumps({"mcpServers": {"api": {"openapi": f"{origin}/openapi.json"}}}))
    zeromcp = StdioTransport(
        os.environ["ZEROMCP"],
        ["serve", "-q", "--config", str(config)],
        {"ZEROMCP_HOME": home},
        keep_alive=False,
    )
    ours = await differences(Client(zeromcp), "api__")
    assert not ours, "\n".join(ours)
    print(f"All {len(CALLS)} calls through zeromcp match. Through FastMCP these differ:")
    theirs = FastMCP.from_openapi(app.openapi(), httpx2.AsyncClient(base_url=origin))
    print("\n".join(await differences(Client(theirs), "")))


with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as folder:
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    asyncio.run(main(f"http://127.0.0.1:{listener.getsockname()[1]}", folder))
