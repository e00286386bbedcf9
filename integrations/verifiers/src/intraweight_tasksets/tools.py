"""The four tools: one MCP process for all rollouts, which passes each call to the host.

Verifiers sends a call again if its transport fails, on a new connection and with nothing that marks it as a repeat. So a
call's Idempotency-Key is its place in the conversation: the turn, and its position among that turn's calls.
"""

import json
from typing import Any

import verifiers.v1 as vf
from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent, Tool
from pydantic_core import to_json

from intraweight_tasksets import host


class EpisodeState(vf.State):
    session_id: str = ""
    max_turns: int = 0
    max_calls: int = 0
    turn: int = 0
    calls: list[tuple[str, str]] = []
    """The names and arguments of this turn's calls, as the model wrote them."""
    failure: str | None = None
    """Why a call got no answer. The tools write nothing else, since a late write would replace a newer state."""


def _finite(value: Any) -> Any:
    """With null for NaN and Infinity, which Python reads and JSON lacks."""
    return json.loads(to_json(value, inf_nan_mode="null"))


def _object_in(text: str) -> host.Json | None:
    try:
        value = _finite(json.loads(text or "{}"))
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def position_of(call: Any, calls: list[Any], last: int) -> int:
    """Which of a turn's `calls` has arrived, when the one at `last` came before it.

    Among identical neighbours, a repeat is taken for the next one. That one's own arrival then counts as the repeat, so
    each is still made once.
    """
    matches = [i for i, one in enumerate(calls) if one == call]
    if not matches:
        raise host.HostError("A tool call is none of those in the model's last reply. Use --env.agent.harness.id null.")
    return max((i for i in matches if i <= last + 1), default=matches[0])


class EditTools(vf.Toolset[vf.SharedToolsetConfig, EpisodeState]):
    TOOL_PREFIX = None

    async def setup(self) -> None:
        self.tools = [
            Tool(name=tool["name"], description=tool["description"], input_schema=tool["parameters"])
            for tool in host.get("/envs/iwibench/tools")["tools"]
        ]
        # By session: the turn and position of its latest call.
        self.latest: dict[str, tuple[int, int]] = {}

    def register(self, mcp: MCPServer) -> None:
        # `@vf.tool` would make schemas from Python signatures, in place of the host's.
        mcp.list_tools = self.list_tools
        mcp.call_tool = self._with_state(self.call_tool)

    async def list_tools(self) -> list[Tool]:
        return self.tools

    async def call_tool(self, name: str, arguments: host.Json, context: Any = None) -> CallToolResult:
        try:
            text, failed = json.dumps(await self.send(name, _finite(arguments)), indent=2, ensure_ascii=False), False
        except host.Refusal as refusal:
            text, failed = f"Error: {refusal}", True
        except Exception as error:
            # MCP would show it to the model and go on, and the rollout would be graded without this call.
            self.state.failure = str(error) or repr(error)
            text, failed = "Error: the host failed.", True
        return CallToolResult(content=[TextContent(type="text", text=text)], is_error=failed)

    async def send(self, name: str, arguments: host.Json) -> host.Json:
        key = self.key_of(name, arguments)
        request = arguments.get("request")
        if isinstance(request, str) and request:
            request = _object_in(request)
        if not isinstance(request, dict):
            raise host.Refusal("""Found no request; expected {"request": {…}}, with the tool's fields inside.""")
        return await host.post(f"/sessions/{self.state.session_id}/tools/{name}", request, role="editor", key=key)

    def key_of(self, name: str, arguments: host.Json) -> str:
        state, names = self.state, {tool.name for tool in self.tools}
        written = ((tool, _object_in(text)) for tool, text in state.calls if tool in names)
        # The harness itself answers a call with an unknown name or broken arguments.
        calls = [(tool, given) for tool, given in written if given is not None]
        turn, last = self.latest.get(state.session_id, (0, -1))
        position = position_of((name, arguments), calls, last if turn == state.turn else -1)
        if (state.turn, position) > (turn, last):
            self.latest[state.session_id] = (state.turn, position)
        return f"{state.turn}.{position}"


if __name__ == "__main__":
    EditTools.run()
