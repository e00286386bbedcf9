"""Calls to the host. Its address and tokens stay in the environment, since Verifiers saves its configuration."""

import asyncio
import logging
import os
from collections.abc import Iterator
from typing import Any

import httpx

Json = dict[str, Any]

# Under Verifiers' own logger, so that it reaches the run's log.
logger = logging.getLogger("verifiers.intraweight")

# Seconds between tries: enough in all for a host to restart.
WAITS = (0.5, 1, 2, 4, 8, 16)
# A grade may wait long for a grader. Verifiers' own timeouts bound it.
TIMEOUT = httpx.Timeout(None, connect=10)


class HostError(RuntimeError):
    """The host gave no usable answer."""


class Refusal(HostError):
    """The host found fault with the request."""


def _url() -> str:
    return os.environ.get("INTRAWEIGHT_URL") or "http://127.0.0.1:8768"


def _settings(role: str) -> Json:
    name = f"IWIBENCH_{role.upper()}_TOKEN"
    if not os.environ.get(name):
        raise HostError(f"{name} is not set; expected the token that `intraweight serve` has. Export it.")
    headers = {"Authorization": f"Bearer {os.environ[name]}"}
    # The host is on loopback, so no proxy should see its tokens.
    return {"base_url": _url(), "headers": headers, "timeout": TIMEOUT, "trust_env": False}


def _unreachable(error: Exception) -> HostError:
    return HostError(f"No answer from {_url()} ({error!r}). Start `intraweight serve`, or set INTRAWEIGHT_URL.")


def _read(response: httpx.Response) -> Json:
    if response.is_success:
        return response.json()
    try:
        detail = response.json()["detail"]
    except (ValueError, KeyError, TypeError):
        detail = f"{response.text[:200]!r}; expected an Intraweight host. Check INTRAWEIGHT_URL."
    if response.status_code in (400, 413):
        raise Refusal(detail)
    raise HostError(f"{response.url.path} answered {response.status_code}: {detail}")


def get(path: str, query: Json | None = None) -> Json:
    try:
        with httpx.Client(**_settings("admin")) as client:
            return _read(client.get(path, params=query))
    except httpx.TransportError as error:
        raise _unreachable(error) from None


def rows(env: str, query: Json) -> Iterator[Json]:
    """Asks for a page only when its rows are wanted."""
    offset, found, told = 0, False, set()
    while offset is not None:
        page = get(f"/envs/{env}/rows", {**query, "offset": offset})
        for remark in page.get("notes", []) + page["problems"]:
            if remark not in told:
                told.add(remark)
                logger.warning(remark)
        yield from page["rows"]
        offset, found = page["next"], found or bool(page["rows"])
    if not found:
        raise HostError(f"No task of {env} is eligible on the host's model. Try another family or model.")


async def post(
    path: str, body: Any = None, *, role: str = "admin", query: Json | None = None, key: str | None = None
) -> Json:
    """Tries again if the host is away or its judge failed. A request that changes anything needs a `key`."""
    headers = {"Idempotency-Key": key} if key else {}
    async with httpx.AsyncClient(**_settings(role)) as client:
        for wait in WAITS:
            try:
                response = await client.post(path, json=body, params=query, headers=headers)
                if response.status_code != 502:
                    return _read(response)
            except httpx.TransportError:
                pass
            await asyncio.sleep(wait)
        try:
            return _read(await client.post(path, json=body, params=query, headers=headers))
        except httpx.TransportError as error:
            raise _unreachable(error) from None
