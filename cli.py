"""The command line. Each command imports what it needs, so that `--help` and `list` are quick."""

from __future__ import annotations

import argparse
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from .benchmark.errors import UserError

_STYLES = ("table", "markdown", "latex")
_RUN_HELP = """\
overrides:
  attack=copa  attack=[none,copa]  attack=all   the same for detector= and dataset=
  attack.copa.lam=0.3                           a method's own setting
  -m attack.copa.lam=0,0.5                      a sweep
  models=small|gpu|paper  limit=N  seed=N  fpr=[0.05,0.01]  protocol=[as_is,matched]
  device=auto|cpu|cuda  dtype=auto|float32|bfloat16  wandb=disabled|offline|online
  results_dir=DIR  cache_dir=DIR  data_dir=DIR

`detectbench run --cfg job` prints every setting, and Hydra's other flags pass through too."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see `{self.prog} --help`")


def _parser() -> _Parser:
    parser = _Parser(
        prog="detectbench",
        description="How well do detectors of machine-written text survive attacks?",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    run = commands.add_parser(
        "run",
        help="run attacks against detectors",
        usage="%(prog)s [-m] [--data FILE] [--detector FILE.py:NAME] [--attack FILE.py:NAME] "
        "[OVERRIDE ...]",
        epilog=_RUN_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    run.add_argument(
        "-m", "--multirun", action="store_true", help="sweep over comma-separated values"
    )
    run.add_argument(
        "--data", metavar="FILE", help="your texts: CSV, TSV, JSON, JSON Lines or Parquet"
    )
    for group in "detector", "attack":
        run.add_argument(
            f"--{group}",
            metavar="FILE.py:NAME",
            action="append",
            default=[],
            help=f"your own {group}",
        )

    report = commands.add_parser("report", help="print or draw stored results")
    report.add_argument("folders", nargs="+", metavar="DIR")
    report.add_argument("--format", choices=(*_STYLES, "csv"))
    view = report.add_mutually_exclusive_group()
    view.add_argument("--scores", action="store_true", help="a row per score")
    view.add_argument("--texts", action="store_true", help="a row per rewrite")
    view.add_argument(
        "--details", action="store_true", help="a row per cell and per domain, with times"
    )
    view.add_argument(
        "--held-out",
        type=float,
        metavar="SHARE",
        help="set thresholds on this share of the documents",
    )
    view.add_argument("--plot", metavar="FILE", help="save the ROC curves as PNG, SVG or PDF")
    view.add_argument("--examples", metavar="FILE.html", help="save texts beside their rewrites")
    report.add_argument("--id", action="append", default=[], help="a text to show in --examples")

    compare = commands.add_parser(
        "compare", help="test the differences between detectors or attacks"
    )
    compare.add_argument("folder", metavar="DIR")
    compare.add_argument("group", choices=("detector", "attack"))
    compare.add_argument("names", nargs="*", metavar="NAME", help="which to compare (default: all)")
    compare.add_argument("--fpr", type=float, default=0.05)
    compare.add_argument("--raw", action="store_true", help="count invalid rewrites too")
    compare.add_argument("--format", choices=_STYLES, default="table")

    listing = commands.add_parser("list", help="describe the detectors, attacks and datasets")
    listing.add_argument("names", nargs="*", metavar="NAME", help="only these options or groups")
    listing.add_argument("--brief", action="store_true", help="a line each")
    listing.add_argument("--markdown", action="store_true")

    build = commands.add_parser("build-dataset", help="generate the default dataset again")
    build.add_argument("out", metavar="FILE.jsonl")
    build.add_argument("overrides", nargs="*", metavar="OVERRIDE")
    return parser


def _run(args: argparse.Namespace, overrides: list[str]) -> int:
    if any(word.startswith(("-", "hydra/", "hydra.")) for word in overrides):
        return _through_hydra(args, overrides)
    from . import api

    return _finish(
        api.run(
            *overrides,
            data=args.data,
            detectors=args.detector,
            attacks=args.attack,
            multirun=args.multirun,
        )
    )


def _finish(results: Any) -> int:
    if results.cells:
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
    """Hand over to Hydra for its own flags and launchers."""
    import hydra

    from . import api
    from .benchmark import config

    given = api.Given(args.data, args.detector, args.attack)
    statuses = [0]

    @hydra.main(f"pkg://{config.MODULE}", "config", version_base="1.3")
    def task(job_config: Any) -> None:
        try:
            statuses.append(_finish(api.run_jobs([given.job(config.resolve(job_config))])))
        except UserError as error:
            statuses.append(_refuse(error))

    # Hydra's parser wants the overrides together, so those that we add go beside the first.
    first = next((i for i, word in enumerate(overrides) if "=" in word and word[0] != "-"), 0)
    words = [*overrides[:first], *given.overrides(overrides), *config.expand_all(overrides[first:])]
    sys.argv = ["detectbench run", *words, *["-m"] * args.multirun]
    task()
    return max(statuses)


def _report(args: argparse.Namespace) -> None:
    from . import api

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
    from . import api
    from .benchmark.report.compare import comparison_table
    from .benchmark.report.render import render

    if not 0 < args.fpr < 1:
        raise UserError("--fpr takes a fraction between 0 and 1, such as 0.05")
    found = api.load(args.folder).compare(args.group, *args.names, fpr=args.fpr, gated=not args.raw)
    print(render(comparison_table(found, args.group, args.fpr, not args.raw), args.format))


def _list(args: argparse.Namespace) -> None:
    from .benchmark import catalogue

    entries = catalogue.entries()
    if unknown := set(args.names) - {name for e in entries for name in (e.name, e.group)}:
        raise UserError(
            f"there is no option named {min(unknown)}; `detectbench list --brief` shows them"
        )
    chosen = [e for e in entries if not args.names or {e.name, e.group} & set(args.names)]
    print(catalogue.as_markdown(chosen) if args.markdown else catalogue.as_text(chosen, args.brief))


def _build_dataset(args: argparse.Namespace) -> None:
    from . import api

    api.build_dataset(args.out, *args.overrides)


def _refuse(error: UserError) -> int:
    print("error:", " ".join(str(error).splitlines()), file=sys.stderr)
    return 2


def _dispatch(argv: Sequence[str] | None) -> int:
    parser = _parser()
    args, rest = parser.parse_known_args(argv)
    if args.command == "run":
        return _run(args, rest)
    if rest:
        parser.error(f"unrecognised arguments: {' '.join(rest)}")
    {"report": _report, "compare": _compare, "list": _list, "build-dataset": _build_dataset}[
        args.command
    ](args)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("warning: %(message)s"))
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
