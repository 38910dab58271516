"""A local model's completions, each saved as it finishes, so that a stop does not lose it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Any

from ...plugins.calls import Pace
from ...storage.cache import text_key
from ..identity import CORE_VERSION
from ..requests import Completion, Request, Retry, Sampling

if TYPE_CHECKING:
    from ..core import Runtime


def generate(
    rt: Runtime,
    model: str,
    requests: Sequence[Request],
    sampling: Sampling,
    retry: Retry | None = None,
    **options: Any,
) -> list[Completion]:
    """Every try is saved, and `retry` is asked about saved ones too, so it is in no key."""
    setup = [CORE_VERSION, rt.seed, rt.revision(model), rt.precision(model, True), options]
    table = rt.cache.table(["completions", *setup, asdict(sampling)])
    keys, found = [text_key(repr(request)) for request in requests], {}
    for position, row in enumerate(map(table.get, keys)):
        tries = [Completion(text, cut, tuple(ids)) for text, cut, ids in row[0]] if row else []
        for count, reply in enumerate(tries, 1):
            if not retry or not retry([(position, tries[:count])])[0]:
                found[position] = reply
                rt.charge(row[1])
                break
    todo = [position for position in range(len(requests)) if position not in found]
    again: Retry | None = retry and (lambda done: retry([(todo[i], tries) for i, tries in done]))
    stream = rt.stream(model, [requests[i] for i in todo], sampling, retry=again, **options)
    pace, since = Pace(table), rt.clock()
    try:
        for index, tries in stream:
            took, since, found[todo[index]] = rt.clock() - since, rt.clock(), tries[-1]
            table.put(keys[todo[index]], [[*map(astuple, tries)], took])
            pace.finished(took)
    finally:
        table.commit()
    return [found[position] for position in range(len(requests))]
