"""A FastAPI service with each kind of parameter and body. It answers with what it was given."""

from typing import Annotated

from fastapi import Body, Cookie, FastAPI, Form, Header, Query, UploadFile
from pydantic import BaseModel

app = FastAPI(generate_unique_id_function=lambda route: route.name)


class Node(BaseModel):
    name: str
    size: int | None = None
    children: list["Node"] = []


class Window(BaseModel):
    limit: int = 10
    offset: int = 0


@app.get("/items/{name}/{number}")
def in_path(name: str, number: int):
    return [name, number]


@app.get("/search")
def in_query(text: str, tags: Annotated[list[str], Query()], exact: bool = False, page: int = 1):
    return [text, tags, exact, page]


@app.get("/window")
def query_model(window: Annotated[Window, Query()]):
    return window


@app.get("/who")
def header_and_cookie(x_trace: Annotated[str, Header()], session: Annotated[str, Cookie()]):
    return [x_trace, session]


@app.post("/nodes")
def json_body(node: Node):
    return node


@app.put("/nodes/{name}")
def clashing_names(name: str, node: Node):
    return [name, node]


@app.post("/sum")
def list_body(numbers: Annotated[list[int], Body()]):
    return sum(numbers)


@app.post("/login")
def form(user: Annotated[str, Form()], roles: Annotated[list[str], Form()]):
    return [user, roles]


@app.post("/upload")
async def upload(file: UploadFile, note: Annotated[str, Form()]):
    return [file.filename, file.content_type, (await file.read()).hex(), note]


@app.post("/uploads")
async def uploads(files: list[UploadFile]):
    return [(await file.read()).decode() for file in files]


@app.delete("/nodes/{name}", status_code=204)
def no_content(name: str):
    return None
