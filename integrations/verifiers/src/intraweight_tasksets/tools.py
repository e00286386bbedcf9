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
    tools: list[str] = []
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
    each is still made once. The first then has the wrong result, which `true_result` mends.
    """
    matches = [i for i, one in enumerate(calls) if one == call]
    if not matches:
        raise host.HostError("A tool call is none of those in the model's last reply. Use --env.agent.harness.id null.")
    return max((i for i in matches if i <= last + 1), default=matches[0])


def _calls_in(state: EpisodeState) -> dict[int, tuple[str, host.Json]]:
    """By their index in the turn. The harness itself answers a call with an unknown name or broken arguments."""
    written = ((i, name, _object_in(text)) for i, (name, text) in enumerate(state.calls) if name in state.tools)
    return {i: (name, arguments) for i, name, arguments in written if arguments is not None}


async def _send(state: EpisodeState, position: int, name: str, arguments: host.Json) -> tuple[str, bool]:
    """What the model is told, and whether that is a refusal. The host makes the call only the first time."""
    try:
        request = arguments.get("request")
        if isinstance(request, str) and request:
            request = _object_in(request)
        if not isinstance(request, dict):
            raise host.Refusal("""Found no request; expected {"request": {…}}, with the tool's fields inside.""")
        path, key = f"/sessions/{state.session_id}/tools/{name}", f"{state.turn}.{position}"
        return json.dumps(await host.post(path, request, role="editor", key=key), indent=2, ensure_ascii=False), False
    except host.Refusal as refusal:
        return f"Error: {refusal}", True


async def true_result(state: EpisodeState, index: int) -> str | None:
    """The host's reply to the turn's call at `index`, if a retry may have given it its neighbour's."""
    calls = _calls_in(state)
    if index not in calls:
        return None
    position, made = list(calls).index(index), list(calls.values())
    if made[position + 1 : position + 2] != [calls[index]]:
        return None
    text, _ = await _send(state, position, *calls[index])
    return text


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
            arguments = _finite(arguments)
            text, failed = await _send(self.state, self.place(name, arguments), name, arguments)
        except Exception as error:
            # MCP would show it to the model and go on, and the rollout would be graded without this call.
            self.state.failure = str(error) or repr(error)
            text, failed = "Error: the host failed.", True
        return CallToolResult(content=[TextContent(type="text", text=text)], is_error=failed)

    def place(self, name: str, arguments: host.Json) -> int:
        state = self.state
        calls = list(_calls_in(state).values())
        turn, last = self.latest.get(state.session_id, (0, -1))
        position = position_of((name, arguments), calls, last if turn == state.turn else -1)
        if (state.turn, position) > (turn, last):
            self.latest[state.session_id] = (state.turn, position)
        return position


if __name__ == "__main__":
    EditTools.run()
