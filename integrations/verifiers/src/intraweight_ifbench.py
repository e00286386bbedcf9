"""The taskset `intraweight-ifbench`."""

from collections.abc import Iterator

import verifiers.v1 as vf

from intraweight_tasksets.single_turn import RowTask, tasks_of

__all__ = ["IfbenchTaskset"]


class IfbenchConfig(vf.TasksetConfig):
    mode: str | None = None
    """test (the default), multi_test or train."""
    data: str | None = None
    """hub (the default), own, or served for what `serve --ifbench-data` names."""
    config: str | None = None
    """multi_test's config on the Hub."""
    constraint_filter: str | None = None
    """Only rows where a constraint's id contains this."""


class IfbenchTaskset(vf.Taskset[RowTask, IfbenchConfig]):
    def load(self) -> Iterator[RowTask]:
        return tasks_of("ifbench", self.config)
