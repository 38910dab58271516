"""The command line. Each command imports what it needs, so that `--help` and `list` are quick."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..benchmark.errors import UserError
from ..leaderboard.links import LINKS, RAID_LINKS
from .arguments import parser


def _run(args: argparse.Namespace, overrides: list[str]) -> int:
    if args.config_dir:
        address = f"file://{Path(args.config_dir).absolute()}".replace("'", r"\'")
        overrides = [f"hydra.searchpath=['{address}']", *overrides]
    if any(word.startswith(("-", "hydra/sweeper")) for word in overrides) and not args.dry_run:
        return _through_hydra(args, overrides)
    from ..api import runs as api

    own = {"data": args.data, "detectors": args.detector, "attacks": args.attack}
    if args.dry_run:
        print(api.plan(*overrides, **own, multirun=args.multirun))
        return 0
    return _finish(api.run(*overrides, **own, multirun=args.multirun))


def _finish(results: Any) -> int:
    for report in results.experiments:
        print(report.text)
        print(f"Wrote {', '.join(map(str, report.files))}", file=sys.stderr)
    if results.cells and not results.experiments:
        print(results.table())
        folder = results.cells[0].folder
        results.plot(folder / "roc.png")
        print(
            f"Results are in {folder}, and this run's ROC curves in {folder / 'roc.png'}",
            file=sys.stderr,
        )
    for skip in results.skipped:
        print(f"skipped {skip.what}: {skip.reason}", file=sys.stderr)
    for failure in results.failures:
        print(
            f"{failure.traceback}error: {failure.what} failed: {failure.message}", file=sys.stderr
        )
    return 1 if results.failures or not results.cells else 0


def _through_hydra(args: argparse.Namespace, overrides: list[str]) -> int:
    """Hand over to Hydra for its own flags and sweepers."""
    import hydra
    from hydra.core.hydra_config import HydraConfig

    from ..api import runs as api
    from ..benchmark.config import compose as config
    from ..benchmark.config.inputs import Given
    from ..benchmark.pipeline.launch import refuse_secrets

    if args.multirun:
        refuse_secrets(overrides)
    given = Given(args.data, args.detector, args.attack)
    statuses, sweep, process = [0], api.sweep_name(), os.getpid()

    @hydra.main(f"pkg://{config.MODULE}", "config", version_base="1.3")
    def task(job_config: Any) -> None:
        try:
            words = {"overrides": list(HydraConfig.get().overrides.task)}
            statuses.append(
                _finish(api.run_configs(given, [config.resolve(job_config) | words], sweep))
            )
        except UserError as error:
            statuses.append(_refuse(error))
        if statuses[-1] and os.getpid() != process:  # A launcher brings back no other sign of it.
            raise UserError("a job failed; its log says why")

    # Hydra's parser wants the overrides together, so those that we add go beside the first.
    first = next((i for i, word in enumerate(overrides) if "=" in word and word[0] != "-"), 0)
    words = [*overrides[:first], *given.overrides(overrides), *config.expand_all(overrides[first:])]
    sys.argv = ["detectbench run", *words, *["-m"] * args.multirun]
    task()
    return max(statuses)


def _report(args: argparse.Namespace) -> None:
    from ..api import runs as api

    results = api.load(*args.folders)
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
    from ..api import runs as api
    from ..benchmark.report.compare import comparison_table
    from ..benchmark.report.render import render

    if not 0 < args.fpr < 1:
        raise UserError("--fpr takes a fraction between 0 and 1, such as 0.05")
    found = api.load(args.folder).compare(args.group, *args.names, fpr=args.fpr, gated=not args.raw)
    print(render(comparison_table(found, args.group, args.fpr, not args.raw), args.format))


def _check(args: argparse.Namespace) -> int:
    from ..api import runs as api

    print(verdict := api.check(args.method, *args.overrides, attack=args.attack, data=args.data))
    return 0 if verdict.passed else 1


def _list(args: argparse.Namespace) -> None:
    from ..benchmark.config import catalogue

    entries = catalogue.entries()
    if unknown := set(args.names) - {name for e in entries for name in (e.name, e.group)}:
        raise UserError(
            f"there is no option named {min(unknown)}; `detectbench list --brief` shows them"
        )
    chosen = [e for e in entries if not args.names or {e.name, e.group} & set(args.names)]
    print(catalogue.as_markdown(chosen) if args.markdown else catalogue.as_text(chosen, args.brief))


def _build_dataset(args: argparse.Namespace) -> None:
    from ..api import runs as api

    api.build_dataset(args.out, *args.overrides)


def _train(args: argparse.Namespace) -> None:
    from ..api import runs as api

    print(f"detectbench run {api.train(args.out, args.detector, *args.overrides)}")


def _ratings(args: argparse.Namespace) -> None:
    from ..api import runs as api

    if bool(args.sheets) == bool(args.out):
        raise UserError("pass --out FILE.csv to write a sheet, or name the filled sheets")
    results = api.load(args.folder)
    if args.out:
        results.rating_sheet(args.out, args.count)
    else:
        print(results.ratings(*args.sheets, style=args.format))


def _freeze(args: argparse.Namespace) -> None:
    from ..api import leaderboard as sharing

    print(
        sharing.freeze(
            args.out, *args.overrides, data=args.data, attacks=args.attack, lean=args.lean
        )
    )


def _export(args: argparse.Namespace) -> None:
    from ..api import leaderboard as sharing

    count = sharing.export(args.suite, args.out, *args.overrides)
    print(f"{count} texts are in {args.out}", file=sys.stderr)


def _given(args: argparse.Namespace, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name))}


def _submit(args: argparse.Namespace) -> None:
    from ..api import leaderboard as sharing

    stated = _given(args, ("detector", "name", "description", "training_data"))
    print(
        sharing.submit(
            args.source, args.out, suite_name=args.suite, links=_given(args, LINKS), **stated
        ).table()
    )
    print(f"The entry is in {args.out}", file=sys.stderr)


def _validate(args: argparse.Namespace) -> None:
    from ..api import leaderboard as sharing

    print(sharing.validate(*args.paths).table())


def _leaderboard(args: argparse.Namespace) -> None:
    from ..api import leaderboard as sharing

    sharing.build_leaderboard(args.sources, args.out, args.show_texts, args.accepted)
    print(f"The site is in {args.out}; open its index.html", file=sys.stderr)
    if args.serve:
        from ..leaderboard.serve import serve

        serve(args.out, args.port)


def _raid(args: argparse.Namespace) -> None:
    from ..api import leaderboard as sharing

    stated = {**_given(args, ("contact", "name")), "links": _given(args, RAID_LINKS)}
    sharing.score_raid(args.file, args.detector, args.out, *args.overrides, **stated)


def _refuse(error: UserError) -> int:
    print("error:", " ".join(str(error).splitlines()), file=sys.stderr)
    return 2


_COMMANDS: dict[str, Callable[[argparse.Namespace], int | None]] = {
    "report": _report,
    "compare": _compare,
    "check": _check,
    "list": _list,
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


def _dispatch(argv: Sequence[str] | None) -> int:
    args, rest = (root := parser()).parse_known_args(argv)
    if args.command == "run":
        return _run(args, rest)
    if rest:  # Overrides may stand on both sides of a flag.
        if "overrides" not in args or any(word.startswith("-") for word in rest):
            root.error(f"unrecognised arguments: {' '.join(rest)}")
        args.overrides += rest
    return _COMMANDS[args.command](args) or 0


def _skip_last_collection() -> None:
    """Collecting garbage at the exit takes seconds, and frees nothing that matters.

    But a library that is built with nanobind, such as Triton, reports what is left as leaked.
    """
    if not any(meta.__name__ == "nb_meta" for meta in type.__subclasses__(type)):
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Tables and CSV are the same in every locale.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    gc.set_threshold(20_000)  # Imports and results make many objects and little garbage.
    atexit.register(_skip_last_collection)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("warning: %(message)s"))
    said: dict[str, logging.LogRecord] = {}
    handler.addFilter(lambda record: said.setdefault(record.getMessage(), record) is record)
    logging.getLogger(__package__).handlers = [handler]
    # A scheduler's SIGTERM unwinds as Ctrl-C does, so that finished work is committed.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = _dispatch(argv)
        sys.stdout.flush()
    except UserError as error:
        return _refuse(error)
    except KeyboardInterrupt:
        print("\nstopped; finished work is cached, so the same command resumes", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    finally:
        signal.signal(signal.SIGTERM, before)
    return status
