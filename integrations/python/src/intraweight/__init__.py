"""A notebook client for Intraweight. The model runs in a host, which `start` launches and `connect` joins."""

from .applying import Applied, apply
from .host import HostError, UserError
from .model import Model, connect, start
from .results import Patch, Result

__all__ = ["Applied", "HostError", "Model", "Patch", "Result", "UserError", "apply", "connect", "start"]
