"""The commands of suites, submissions and the leaderboard, as Python functions."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..benchmark.config.build import build
from ..benchmark.config.compose import jobs
from ..benchmark.config.inputs import Plugins, UserInputs
from ..benchmark.config.settings import Settings, runtime
from ..benchmark.errors import UserError
from ..benchmark.pipeline.fitting import fold_for
from ..benchmark.pipeline.job import download
from ..benchmark.pipeline.outcome import Outcome
from ..benchmark.pipeline.prepare import prepare
from ..benchmark.pipeline.rewriting import rewritings
from ..benchmark.pipeline.run import score, trials
from ..benchmark.pipeline.scoring import score_texts
from ..benchmark.plugins.calls import bar
from ..benchmark.report.labels import label
from ..benchmark.results import freezing, suite
from ..benchmark.results.cell import Cell
from ..benchmark.results.trial import Trial
from ..benchmark.runtime.models import heap
from ..benchmark.storage.files import output, write_atomic
from ..leaderboard import predictions, raid, site, sources, submission
from ..leaderboard.links import RAID_LINKS
from .methods import job_of
from .results import Results, load

_FLOOR = r"auroc|tpr(_gated)?_at_[\d.]+"


@heap.tuned()
def freeze(
    out: str | Path,
    *overrides: str,
    data: Any = None,
    attacks: Plugins = (),
    lean: bool = False,
    floor: bool = False,
) -> str:
    """Run the attacks and the gate, and write a suite to `NAME.suite.json`. Returns its hash.

    `lean` stores no text that can be rebuilt. `floor` stores the figures of `detector=shortcut`.
    """
    path, inputs = Path(out).expanduser(), UserInputs(data, attacks=attacks)
    if not path.name.endswith(suite.SUFFIX):
        raise UserError(f"a suite's file is named NAME{suite.SUFFIX}, not {path.name}")
    output(path, suite.is_suite, data if isinstance(data, str | Path) else None)
    job = prepare(inputs.configs(overrides)[0], inputs, ("dataset", "attack"))
    if len(job.settings.protocol) > 1:
        raise UserError("a suite is made from datasets and attacks, under one protocol")
    if work := next((each for each in rewritings(job) if each.on_humans), None):
        raise UserError(f"{work.attack.name} rewrites human texts, which a suite cannot hold")
    for _, method in (job := replace(job, train_attacks=[])).methods():
        download(method, job.rt)
    judged = trials(job, outcome := Outcome(), bar)

    def add_floor(trial: Trial, cell: Cell) -> None:
        figures = {k: round(v, 4) for k, v in cell.metrics.items() if re.fullmatch(_FLOOR, k)}
        judged[trial] = replace(judged[trial], floor=figures)

    if floor:
        control = build(job.config, "detector", "shortcut")
        score(replace(job, detectors=[control]), judged, add_floor, outcome, bar)
    for failure in outcome.failures:
        raise UserError(f"{failure.what} failed: {failure.message}")
    name = path.name.removesuffix(suite.SUFFIX)
    frozen = freezing.freeze(name, judged, job.config, job.settings.data, job.rt, lean)
    write_atomic(path, frozen.dump())
    return frozen.hash


def _texts(overrides: Sequence[str], frozen: suite.Suite) -> dict[str, str]:
    (config,) = jobs([*overrides, "device=cpu"])
    return frozen.texts(config, Settings.of(config).data, runtime(config))


def _is_export(data: bytes) -> bool:
    rows = map(json.loads, data.splitlines())
    return all(row == {"id": suite.text_id(row["text"]), "text": row["text"]} for row in rows)


def export(name: str | Path, out: str | Path, *overrides: str) -> int:
    """Write a suite's texts as JSON Lines of `id` and `text`. Returns their number.

    An id is a hash of its text, and the lines are sorted by id, so neither tells a label.
    """
    path = output(out, _is_export, name)
    texts = _texts(overrides, frozen := suite.read(name))
    lines = [json.dumps({"id": key, "text": texts[key]}) + "\n" for key in sorted(frozen.ids())]
    write_atomic(path, "".join(lines).encode())
    return len(lines)


def submit(
    source: str | Path,
    out: str | Path,
    *,
    suite_name: str | Path | None = None,
    detector: str | None = None,
    name: str | None = None,
    description: str | None = None,
    training_data: str | None = None,
    links: Mapping[str, str] | None = None,
) -> Results:
    """Write a submission from a results folder or from a file of scores, and give its results."""
    path, target = Path(source).expanduser(), output(out, submission.is_entry, source, suite_name)
    chosen = suite.read(suite_name) if suite_name else None
    if path.is_dir():
        hashes = {c: c.summary.suite.hash for c in load(path).cells if c.summary.suite}
        suites = sources.suites_in([path]) | ({chosen.hash: chosen} if chosen else {})
        on_suite = [cell for cell in hashes if not chosen or hashes[cell] == chosen.hash]
        if chosen and not on_suite:
            larger = {key for key, each in suites.items() if chosen.is_part_of(each)}
            on_suite = [cell for cell in hashes if hashes[cell] in larger]
        items = [
            i for i in label(on_suite) if detector in (None, i.detector, i.cell.name("detector"))
        ]
        if not items:
            raise UserError(
                f"{path} has no result of {detector or 'a detector'} on a suite; run with suite="
            )
        if len({hashes[item.cell] for item in items}) > 1:
            raise UserError(f"{path} has results on several suites; choose one with --suite")
        if len(names := sorted({item.detector for item in items})) > 1:
            raise UserError(
                f"{path} has several detectors; give --detector one of: {'; '.join(names)}"
            )
        entry = submission.from_cells([item.cell for item in items])
        if chosen and entry["suite"] != chosen.hash:
            entry = submission.on_part(entry, chosen) or entry
    elif chosen:
        entry = {"suite": chosen.hash, "scores": predictions.read(path)}
        suites = {chosen.hash: chosen}
    else:
        raise UserError(f"{path} is no results folder; for a file of scores, pass --suite too")
    stated: dict[str, Any] = {"name": name, "description": description}
    stated |= {"training_data": training_data, "links": dict(links or {})}
    entry = {"format": submission.FORMAT, **entry, **{k: v for k, v in stated.items() if v}}
    try:
        cells = submission.to_cells(entry, suites)
        submission.require_spread(entry)
    except UserError as error:
        raise UserError(f"no submission can be made of {path}: {error}") from error
    write_atomic(target, submission.dump(entry))
    return Results(cells)


def validate(*paths: str | Path) -> Results:
    """Check submissions, or folders of them, and give the results that their scores have."""
    with TemporaryDirectory() as scratch:
        return Results(sources.gather([Path(path).absolute() for path in paths], Path(scratch)))


def build_leaderboard(
    given: Sequence[str | Path], out: str | Path, show_texts: bool = False, accepted: bool = False
) -> None:
    """Build the site from results folders, submissions, suites and `wandb:ENTITY/PROJECT`.

    `accepted` adds the entries that come with detectbench.
    """
    if not (given := [*given, *[sources.ENTRIES] * accepted]):
        raise UserError("name some results or entries, or pass --accepted")
    with TemporaryDirectory() as scratch:
        cells = sources.gather(given, Path(scratch), cache(partial(_texts, ())), parts=True)
        site.build(cells, Path(out).expanduser(), show_texts)


@heap.tuned()
def score_raid(
    file: str | Path,
    detector: Any,
    out: str | Path,
    *overrides: str,
    contact: str,
    name: str | None = None,
    links: Mapping[str, str] | None = None,
) -> None:
    """Score RAID's test file, and write the predictions.json and metadata.json that RAID takes."""
    if unknown := set(links or ()) - set(RAID_LINKS):
        raise UserError(f"RAID takes no {min(unknown)}; it takes {', '.join(RAID_LINKS)}")
    raid.outputs(folder := Path(out).expanduser(), file)
    job = job_of(detector, "detector", overrides)
    texts = raid.read(Path(file).expanduser())
    download(method := job.detectors[0], job.rt)
    fold = fold_for(job, method, [*texts.values()], bar)
    scored = score_texts(method, [*texts.values()], job.rt, bar, fold)
    raid.write(folder, list(texts), scored, name or method.name, contact, links or {})
