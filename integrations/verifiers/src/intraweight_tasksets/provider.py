"""A provider's failure is never a score. The host says which replies are such failures."""

from typing import Any

import verifiers.v1 as vf
from verifiers.v1.errors import ProviderError

from intraweight_tasksets import host


def _record(trace: vf.Trace) -> host.Json:
    return trace.info.setdefault("provider", {"characters": 0, "prompts": [], "discarded": []})


def _characters(content: Any) -> int:
    parts = [content or ""] if not isinstance(content, list) else [getattr(part, "text", "") for part in content]
    return sum(len("".join(part.split())) for part in parts)


class Checked:
    """Hooks for a task, to come before `vf.Task` among its bases."""

    @vf.stop
    def measure_prompt(self, request: vf.Request, trace: vf.Trace) -> bool:
        """Never stops. Of all hooks, only a stop sees every request whole."""
        sent = [message for message in request.messages if message.role != "assistant"]
        _record(trace)["characters"] = sum(_characters(message.content) for message in sent)
        return False

    # First, so that no other hook hears of a reply that is discarded.
    @vf.intercept(priority=1)
    async def check_reply(self, response: vf.Response, trace: vf.Trace) -> None:
        """The harness asks again after a 502, and not after a 400. Only Chat Completions are checked."""
        record, raw = _record(trace), response.raw or {}
        if "choices" not in raw:
            return
        choices = [{name: choice.get(name) for name in ("finish_reason", "message")} for choice in raw["choices"]]
        question = {
            "reply": {"choices": choices, "usage": raw.get("usage")},
            "characters": record["characters"],
            "max_tokens": trace.agent.config.sampling.max_tokens if trace.agent.config.sampling else None,
            "earlier": record["prompts"],
        }
        verdict = await host.post("/envs/replies", question)
        if failure := verdict["failure"]:
            record["discarded"].append(failure["kind"])
            raise ProviderError(failure["message"], status_code=502 if failure["retry"] else 400)
        if verdict["counted"]:
            record["prompts"].append(verdict["counted"])

    async def finalize(self, trace: vf.Trace, runtime: vf.Runtime) -> None:
        """The harness takes a full context for the end of a rollout, which would then be scored as it stood."""
        if trace.calls and (error := trace.calls[-1].error):
            raise ProviderError(f"The last request to the model failed, so there is no score. {error.message}")
