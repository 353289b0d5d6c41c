# /// script
# dependencies = ["PyGithub>=2.6,<3"]
# ///
from __future__ import annotations

from typing import TYPE_CHECKING

from github import Auth, Github

if TYPE_CHECKING:
    from zeromcp import BlockingContext, Data, Tool

tool: Tool = {"description": "Open an issue", "input": {"repo": "string", "title": "string"}}


def execute(args: Data, ctx: BlockingContext) -> str:
    url = ctx.credentials.get("url", "https://api.github.com")
    github = Github(base_url=url, auth=Auth.Token(ctx.credentials["token"]), lazy=True)
    issue = github.get_repo(args["repo"]).create_issue(args["title"])
    return f"Opened #{issue.number}"
