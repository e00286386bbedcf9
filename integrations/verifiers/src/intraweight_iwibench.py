"""The taskset `intraweight-iwibench`: each rollout is one session of the host."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any, Literal

import verifiers.v1 as vf

from intraweight_tasksets import host
from intraweight_tasksets.provider import Checked
from intraweight_tasksets.tools import EditTools, EpisodeState, true_result

__all__ = ["IwibenchTaskset"]


class IwibenchConfig(vf.TasksetConfig):
    family: str | None = None
    """Families, with commas between. The default is all."""
    partition: str | None = None
    """test (the default), train or all."""
    data: str | None = None
    """own (the default), or served for what `serve --tasks` names."""
    manifest: Literal["full", "compact"] = "full"
    """How the opening message lists the tensors."""


class EpisodeData(vf.TaskData):
    family: str
    model_id: str
    seed: str
    session_request: dict[str, Any]


class EpisodeTask(Checked, vf.Task[EpisodeData, EpisodeState]):
    async def setup(self, trace: vf.Trace, runtime: vf.Runtime) -> None:
        request = {**self.data.session_request, "trace_id": trace.id}
        opened = await host.post("/envs/iwibench/sessions", request, key=trace.id)
        trace.state.session_id = opened["session_id"]
        trace.state.max_turns, trace.state.max_calls = opened["max_turns"], opened["max_calls"]
        trace.state.tools = opened["tools"]
        trace.info["iwibench"] = {"session_id": opened["session_id"]}
        # As messages, since a string would become one argument of a process, which has a size limit.
        prompt = [vf.UserMessage(**message) for message in opened["prompt"]]
        trace.task.data = trace.task.data.model_copy(update={"prompt": prompt})

    @vf.intercept
    def note_calls(self, response: vf.Response, trace: vf.Trace) -> None:
        """Tells the tools which calls are coming. It changes nothing in the response."""
        trace.state.turn += 1
        trace.state.calls = [(call.name, call.arguments) for call in response.message.tool_calls or []]

    @vf.intercept
    async def correct_result(self, request: vf.Request, trace: vf.Trace) -> vf.Request | None:
        """Verifiers calls this for each new result, which ends the request, before the model sees it."""
        results = list(takewhile(lambda message: message.role == "tool", reversed(request.messages)))
        # An empty one stands for a call that is yet to be made.
        if not results or not results[0].content or trace.state.failure is not None:
            return None
        text = await true_result(trace.state, len(results) - 1)
        if text is None:
            return None
        results[0].content = text
        return request

    @vf.stop
    def host_failed(self, trace: vf.Trace) -> bool:
        return trace.state.failure is not None

    @vf.stop
    def max_tool_calls(self, trace: vf.Trace) -> bool:
        return sum(len(message.tool_calls or []) for message in trace.assistant_messages) >= trace.state.max_calls

    @vf.stop
    def max_turns(self, trace: vf.Trace) -> bool:
        return trace.num_turns >= trace.state.max_turns

    @vf.reward
    async def editing_reward(self, trace: vf.Trace) -> float:
        """Whatever this raises leaves the rollout unscored."""
        if trace.state.failure is not None:
            raise host.HostError(trace.state.failure)
        if not trace.assistant_messages:
            raise RuntimeError("The model gave no reply, so there is no edit to grade. Try the compact manifest.")
        grade = await host.post(f"/sessions/{trace.state.session_id}/grade")
        for name in ("counters", "metrics", "trajectory", "patch", "provenance"):
            trace.info["iwibench"][name] = grade[name]
        numbers = {**grade["counters"], **grade["metrics"]}
        trace.record_metrics({name: value for name, value in numbers.items() if isinstance(value, int | float)})
        return grade["reward"]


class IwibenchTaskset(vf.Taskset[EpisodeTask, IwibenchConfig]):
    def load(self) -> Iterator[EpisodeTask]:
        query = self.config.model_dump(include={"family", "partition", "data"}, exclude_none=True)
        # One at a time, so that `-n` calibrates no more tasks than it needs.
        for row in host.rows("iwibench", {**query, "limit": 1}):
            data = EpisodeData(
                id=row["id"],
                prompt=row["objective"],
                family=row["task"]["family"],
                model_id=row["task"]["model_id"],
                seed=row["seed"],
                session_request={**row["task"], "manifest": self.config.manifest},
            )
            yield EpisodeTask(data, self.config.task)

    @classmethod
    def toolsets(cls, config: IwibenchConfig) -> list[vf.Toolset]:
        return [EditTools(vf.SharedToolsetConfig())]
