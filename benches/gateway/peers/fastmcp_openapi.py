"""FastMCP, serving the OpenAPI description in a file."""

import json
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP

description = json.loads(Path(sys.argv[1]).read_bytes())
server = FastMCP.from_openapi(description, httpx2.AsyncClient(base_url="http://127.0.0.1:9"))
server.run(show_banner=False, log_level="error")
