"""What each command calls and prints. The imports are lazy, so that `--help` is quick."""

import argparse
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

lazy import hydra
lazy from hydra.core.hydra_config import HydraConfig

from ..benchmark.errors import UserError
from ..leaderboard.links import LINKS, RAID_LINKS
lazy from ..api import cache, leaderboard, methods, runs
lazy from ..api.results import Results, load
lazy from ..benchmark.config import catalogue, compose
lazy from ..benchmark.config.inputs import UserInputs
lazy from ..benchmark.pipeline.launch import refuse_secrets
lazy from ..benchmark.report.compare import comparison_table
lazy from ..benchmark.report.render import render
lazy from ..leaderboard.serve import serve


def run(args: argparse.Namespace, overrides: list[str]) -> int:
    if args.config_dir:
        address = f"file://{Path(args.config_dir).absolute()}".replace("'", r"\'")
        overrides = [f"hydra.searchpath=['{address}']", *overrides]
    hydras = any(word.startswith(("-", "hydra/sweeper")) for word in overrides)
    if args.recompute and (hydras or args.dry_run):
        raise UserError("--recompute goes with a plain run; use `detectbench cache clear NAME`")
    if hydras and not args.dry_run:
        return _through_hydra(args, overrides)
    own = {"data": args.data, "detectors": args.detector, "attacks": args.attack}
    if args.dry_run:
        print(runs.plan(*overrides, **own, multirun=args.multirun))
        return 0
    return _finish(runs.run(*overrides, **own, multirun=args.multirun, recompute=args.recompute))


def _finish(results: Results) -> int:
    for report in results.experiments:
        print(report.text)
        print(f"Wrote {', '.join(map(str, report.files))}", file=sys.stderr)
    if results.cells and not results.experiments:
        print(results.summary())
        folder = results.cells[0].folder
        try:
            results.plot(folder / "roc.png")
            curves = f"and this run's ROC curves in {folder / 'roc.png'}"
        except UserError as error:
            curves = f"without ROC curves: {error}"
        rest = f"`detectbench report {shlex.quote(str(folder))}` prints every table"
        print(f"Results are in {folder}, {curves}; {rest}", file=sys.stderr)
    for skip in results.skipped:
        print(f"skipped {skip.what}: {skip.reason}", file=sys.stderr)
    for failure in results.failures:
        print(
            f"{failure.traceback}error: {failure.what} failed: {failure.message}", file=sys.stderr
        )
    return 1 if results.failures or not results.cells else 0


def _through_hydra(args: argparse.Namespace, overrides: list[str]) -> int:
    """Hand over to Hydra for its own flags and sweepers."""
    if args.multirun:
        refuse_secrets(overrides)
    inputs = UserInputs(args.data, args.detector, args.attack)
    statuses, sweep, process = [0], runs.sweep_name(), os.getpid()

    @hydra.main(f"pkg://{compose.MODULE}", "config", version_base="1.3")
    def task(job_config: Any) -> None:
        try:
            words = {"overrides": list(HydraConfig.get().overrides.task)}
            statuses.append(
                _finish(runs.run_configs(inputs, [compose.resolve(job_config) | words], sweep))
            )
        except UserError as error:
            statuses.append(refuse(error))
        if statuses[-1] and os.getpid() != process:  # A launcher brings back no other sign of it.
            raise UserError("a job failed; its log says why")

    # Hydra's parser wants the overrides together, so those that we add go beside the first.
    first = next((i for i, word in enumerate(overrides) if "=" in word and word[0] != "-"), 0)
    rest = compose.expand_all(overrides[first:])
    words = [*overrides[:first], *inputs.overrides(overrides), *rest]
    sys.argv = ["detectbench run", *words, *["-m"] * args.multirun]
    task()
    return max(statuses)


def _report(args: argparse.Namespace) -> None:
    results = load(*args.folders)
    kind = "scores" if args.scores else "texts" if args.texts else "cells"
    style = args.format or ("table" if kind == "cells" else "csv")
    if args.plot:
        results.plot(args.plot)
    elif args.examples:
        results.examples(args.examples, args.id)
    elif args.held_out is not None:
        if style == "csv":
            raise UserError("--held-out makes a table; use --format table, markdown or latex")
        print(results.held_out(args.held_out, style))
    elif style == "csv":
        results.write_csv(sys.stdout, kind)
    elif kind != "cells":
        print(results.listing(kind, style))
    else:
        print(results.details(style) if args.details else results.table(style))


def _compare(args: argparse.Namespace) -> None:
    if not 0 < args.fpr < 1:
        raise UserError("--fpr takes a fraction between 0 and 1, such as 0.05")
    comparisons = load(args.folder).compare(
        args.group, *args.names, fpr=args.fpr, gated=not args.raw
    )
    print(render(comparison_table(comparisons, args.group, args.fpr, not args.raw), args.format))


def _check(args: argparse.Namespace) -> int:
    print(
        verdict := methods.check(args.method, *args.overrides, attack=args.attack, data=args.data)
    )
    return 0 if verdict.passed else 1


def _list(args: argparse.Namespace) -> None:
    entries = catalogue.entries()
    if unknown := set(args.names) - {name for e in entries for name in (e.name, e.group)}:
        raise UserError(
            f"there is no option named {min(unknown)}; `detectbench list --brief` shows them"
        )
    chosen = [e for e in entries if not args.names or {e.name, e.group} & set(args.names)]
    print(catalogue.as_markdown(chosen) if args.markdown else catalogue.as_text(chosen, args.brief))


def _cache(args: argparse.Namespace) -> None:
    if args.action == "list":
        print(cache.list_cache(*args.overrides))
    else:
        removed = cache.clear_cache(*args.overrides, replies=args.replies)
        print(f"Removed {removed}" if removed else "Nothing was removed.")


def _build_dataset(args: argparse.Namespace) -> None:
    methods.build_dataset(args.out, *args.overrides)


def _train(args: argparse.Namespace) -> None:
    print(f"detectbench run {methods.train(args.out, args.detector, *args.overrides)}")


def _ratings(args: argparse.Namespace) -> None:
    if bool(args.sheets) == bool(args.out):
        raise UserError("pass --out FILE.csv to write a sheet, or name the filled sheets")
    results = load(args.folder)
    if args.out:
        results.rating_sheet(args.out, args.count)
    else:
        print(results.ratings(*args.sheets, style=args.format))


def _freeze(args: argparse.Namespace) -> None:
    own = {"data": args.data, "attacks": args.attack, "lean": args.lean, "floor": args.floor}
    print(leaderboard.freeze(args.out, *args.overrides, **own))


def _export(args: argparse.Namespace) -> None:
    count = leaderboard.export(args.suite, args.out, *args.overrides)
    print(f"{count} texts are in {args.out}", file=sys.stderr)


def _given(args: argparse.Namespace, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name))}


def _submit(args: argparse.Namespace) -> None:
    stated = _given(args, ("detector", "name", "description", "training_data"))
    stated |= {"suite_name": args.suite, "links": _given(args, LINKS)}
    print(leaderboard.submit(args.source, args.out, **stated).table())
    print(f"The entry is in {args.out}", file=sys.stderr)


def _validate(args: argparse.Namespace) -> None:
    print(leaderboard.validate(*args.paths).table())


def _leaderboard(args: argparse.Namespace) -> None:
    leaderboard.build_leaderboard(args.sources, args.out, args.show_texts, args.accepted)
    print(f"The site is in {args.out}; open its index.html", file=sys.stderr)
    if args.serve:
        serve(args.out, args.port)


def _raid(args: argparse.Namespace) -> None:
    stated = {**_given(args, ("contact", "name")), "links": _given(args, RAID_LINKS)}
    leaderboard.score_raid(args.file, args.detector, args.out, *args.overrides, **stated)


def refuse(error: UserError) -> int:
    print("error:", " ".join(str(error).splitlines()), file=sys.stderr)
    return 2


COMMANDS: dict[str, Callable[[argparse.Namespace], int | None]] = {
    "report": _report,
    "compare": _compare,
    "check": _check,
    "list": _list,
    "cache": _cache,
    "build-dataset": _build_dataset,
    "train": _train,
    "ratings": _ratings,
    "freeze": _freeze,
    "export": _export,
    "submit": _submit,
    "validate": _validate,
    "leaderboard": _leaderboard,
    "raid": _raid,
}
