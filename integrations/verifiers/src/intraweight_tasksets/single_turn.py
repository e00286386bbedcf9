"""A prompt from the host, one reply from the model, and the host's reward for it."""

from collections.abc import Iterator
from typing import Any

import verifiers.v1 as vf

from intraweight_tasksets import host
from intraweight_tasksets.provider import Checked


def query_of(config: vf.TasksetConfig) -> host.Json:
    """The flags that were given. The host holds the defaults, and checks the values."""
    return config.model_dump(exclude=set(vf.TasksetConfig.model_fields), exclude_none=True)


class RowData(vf.TaskData):
    env: str
    query: dict[str, Any]


class RowTask(Checked, vf.Task[RowData]):
    @vf.reward
    async def reward(self, trace: vf.Trace) -> float:
        if not trace.assistant_messages:
            raise RuntimeError("The model gave no reply, so there is nothing to score. Check its context length.")
        # `last_reply` is trimmed, and some checks count white space.
        completion = trace.assistant_messages[-1].content or ""
        answer = {"id": self.data.id, "completion": completion, "truncated": trace.is_truncated}
        scored = await host.post(f"/envs/{self.data.env}/score", answer, query=self.data.query)
        trace.record_metrics(scored["metrics"])
        trace.info[self.data.env] = {name: scored[name] for name in ("checks", "undecided", "scorer")}
        if scored["reward"] is None:
            raise RuntimeError(
                "The token limit cut the reply off before its checks were decided, so it has no reward. "
                "Raise --sampling.max-tokens."
            )
        return scored["reward"]


def tasks_of(env: str, config: vf.TasksetConfig) -> Iterator[RowTask]:
    query = query_of(config)
    for row in host.rows(env, query):
        yield RowTask(RowData(id=row["id"], name=row["name"], prompt=row["prompt"], env=env, query=query), config.task)
