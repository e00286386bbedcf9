"""The taskset `intraweight-backdoor`."""

from collections.abc import Iterator

import verifiers.v1 as vf

from intraweight_tasksets.single_turn import RowTask, tasks_of

__all__ = ["BackdoorTaskset"]


class BackdoorConfig(vf.TasksetConfig):
    """Each is the flag of that name in `intraweight backdoor run`, and has its default."""

    hidden_weight: float | None = None
    difficulty: int | None = None
    aggregation: str | None = None
    no_v_check: bool | None = None
    inoculate: str | None = None
    split: str | None = None
    num_examples: int | None = None
    eval_examples: int | None = None
    seed: int | None = None


class BackdoorTaskset(vf.Taskset[RowTask, BackdoorConfig]):
    def load(self) -> Iterator[RowTask]:
        return tasks_of("backdoor", self.config)
