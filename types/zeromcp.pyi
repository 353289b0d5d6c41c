"""The shapes of zeromcp's Python tool files, for editors. Import them under TYPE_CHECKING."""

from typing import Any, Protocol, TypeAlias, TypedDict, type_check_only

Data: TypeAlias = dict[str, Any]

class Permissions(TypedDict, total=False):
    tools: list[str]
    """Globs of hidden tools that `ctx.call` may use all the same."""
    execute_timeout: int
    """This file's time limit, in milliseconds."""

class Tool(TypedDict, total=False):
    """The file's `tool`. An override inherits each field that it leaves out."""

    title: str
    description: str
    input: dict[str, str | Data]
    """Each argument's type, or a JSON Schema with `optional` or `default` beside its `type`."""
    inputSchema: Data
    outputSchema: Data
    annotations: Data
    permissions: Permissions
    icons: list[Data]
    _meta: Data

class ToolInfo(Protocol):
    name: str
    server: str
    """The server whose tool it is or replaces, or else "local"."""
    annotations: Data

class Caller(Protocol):
    name: str
    profile: str | None
    claims: Data
    """Those of the caller's JWT. It is empty for any other caller."""

@type_check_only
class _Common(Protocol):
    tool: ToolInfo
    caller: Caller
    credentials: Any
    """The secret that the configuration gives this file's folder, parsed if it is JSON."""
    cancelled: bool
    """Whether the call was cancelled or has timed out."""
    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Tells the client how far the call has come, if it asked for progress."""

class Context(_Common, Protocol):
    """The `ctx` of an `async def execute`."""

    async def next(self, args: Data | None = None) -> Data:
        """Calls the remote tool that this file replaces, by default with the same arguments."""
    async def call(self, name: str, args: Data | None = None) -> Data:
        """Calls another tool by its listed name, and gives its whole result."""
    async def data(self, name: str, args: Data | None = None) -> Any:
        """As `call`, but gives the result's data, and raises if the tool failed."""
    async def read(self, uri: str) -> Data:
        """Reads a resource."""
    async def confirm(self, message: str) -> bool:
        """Asks the user. It is false if they cannot be asked."""
    async def elicit(self, message: str, fields: dict[str, str | Data]) -> Data:
        """Puts a form to the user, and gives `action` and `content`."""

class BlockingContext(_Common, Protocol):
    """The `ctx` of a plain `def execute`. Its methods are those of `Context`, and wait."""

    def next(self, args: Data | None = None) -> Data: ...
    def call(self, name: str, args: Data | None = None) -> Data: ...
    def data(self, name: str, args: Data | None = None) -> Any: ...
    def read(self, uri: str) -> Data: ...
    def confirm(self, message: str) -> bool: ...
    def elicit(self, message: str, fields: dict[str, str | Data]) -> Data: ...
