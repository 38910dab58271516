"""The command line's arguments and help."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from ..benchmark.errors import UserError
from ..leaderboard.links import LINKS, RAID_LINKS

_AS_WRITTEN = argparse.RawDescriptionHelpFormatter
_STYLES = ("table", "markdown", "latex")
_COMMANDS = {
    "Measure detectors": {
        "run": "run attacks against detectors",
        "list": "describe the detectors, attacks, datasets and experiments",
        "cache": "show or remove the work that runs have saved",
    },
    "Read the results": {
        "report": "print or draw stored results",
        "compare": "test the differences between detectors or attacks",
        "ratings": "write a blind rating sheet, or read filled ones",
    },
    "Bring your own detector or data": {
        "check": "test your detector or attack, and say what to fix",
        "train": "fit a detector on train_dataset=, and save it",
        "build-dataset": "have a model write twins of human texts",
    },
    "Share and rank results": {
        "freeze": "freeze texts and rewrites as a suite",
        "export": "write a suite's texts, to score them elsewhere",
        "submit": "write a leaderboard entry",
        "validate": "check entries, and print their results",
        "leaderboard": "build the leaderboard as a static site",
        "raid": "score RAID's test file for RAID's leaderboard",
    },
}
_RUN_HELP = """\
overrides:
  attack=copa  attack=[none,copa]  attack=all   the same for detector= and dataset=
  attack.copa.lam=0.3                           a method's own setting
  -m attack.copa.lam=0,0.5                      a sweep
  suite=NAME|FILE                               frozen texts and rewrites
  experiment=NAME                               a table or figure; see `list experiment`
  split=N  hydra/launcher=slurm                 share the work among processes or cluster jobs
  models=small|gpu|paper  limit=N  seed=N  fpr=[0.05,0.01]  protocol=[as_is,matched]
  device=auto|cpu|cuda  dtype=auto|float32|bfloat16  wandb=disabled|offline|online
  results_dir=DIR  cache_dir=DIR  data_dir=DIR

`detectbench run --cfg job` prints every setting, and Hydra's other flags pass through too."""


class _Once(argparse.Action):
    """argparse would let a second value replace the first without a word."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: Any = None) -> None:
        if flag in (given := vars(namespace).setdefault("_given", set())) and flag:
            parser.error(f"{flag} is given twice, and takes one value")
        given.add(flag)
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.register("action", None, _Once)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see `{self.prog} --help`")


def parser() -> argparse.ArgumentParser:
    lines = ["How well do detectors of machine-written text survive attacks?"]
    for heading, named in _COMMANDS.items():
        lines += ["", f"{heading}:", *(f"  {name:15}{text}" for name, text in named.items())]
    root = _Parser("detectbench", description="\n".join(lines), formatter_class=_AS_WRITTEN)
    commands = root.add_subparsers(
        dest="command", required=True, metavar="COMMAND", help="one of the above; each has a --help"
    )
    texts = {name: text for group in _COMMANDS.values() for name, text in group.items()}

    def command(name: str, **options: Any) -> argparse.ArgumentParser:
        return commands.add_parser(name, description=texts[name], **options)

    run = command(
        "run",
        usage="%(prog)s [-m] [--dry-run] [--data FILE] [--detector FILE.py:NAME] "
        "[--attack FILE.py:NAME] [--recompute NAME] [OVERRIDE ...]",
        epilog=_RUN_HELP,
        formatter_class=_AS_WRITTEN,
        allow_abbrev=False,
    )
    run.add_argument(
        "-m", "--multirun", action="store_true", help="sweep over comma-separated values"
    )
    repeated = partial(run.add_argument, action="append", default=[])
    run.add_argument(
        "--data",
        metavar="FILE",
        action="append",
        help="your texts: a table, JSON, or a folder of text files",
    )
    run.add_argument(
        "--dry-run", action="store_true", help="list the cells, what is cached, and the models"
    )
    repeated("--recompute", metavar="NAME", help="clear this method's cached work first")
    run.add_argument("--config-dir", "-cd", metavar="DIR", help="a folder with more options")
    for group in "detector", "attack":
        repeated(f"--{group}", metavar="FILE.py:NAME", help=f"your own {group}")

    cache = command("cache")
    cache.add_argument("action", choices=("list", "clear"), help="show the work, or remove it")
    cache.add_argument(
        "overrides", nargs="*", metavar="NAME|cache_dir=DIR", help="only these methods"
    )
    cache.add_argument(
        "--replies", action="store_true", help="also clear served models' paid replies"
    )

    report = command("report")
    report.add_argument("folders", nargs="+", metavar="DIR")
    report.add_argument("--format", choices=(*_STYLES, "csv"))
    view = report.add_mutually_exclusive_group()
    view.add_argument("--scores", action="store_true", help="a row per score")
    view.add_argument("--texts", action="store_true", help="a row per rewrite")
    view.add_argument(
        "--details", action="store_true", help="a row per cell and per domain, with times"
    )
    view.add_argument(
        "--held-out", type=float, metavar="SHARE", help="set thresholds on this share"
    )
    view.add_argument("--plot", metavar="FILE", help="save the ROC curves as PNG, SVG or PDF")
    view.add_argument("--examples", metavar="FILE.html", help="save texts beside their rewrites")
    report.add_argument("--id", action="append", default=[], help="a text to show in --examples")

    compare = command("compare")
    compare.add_argument("folder", metavar="DIR")
    compare.add_argument("group", choices=("detector", "attack"))
    compare.add_argument("names", nargs="*", metavar="NAME", help="which to compare (default: all)")
    compare.add_argument("--fpr", type=float, default=0.05)
    compare.add_argument("--raw", action="store_true", help="count invalid rewrites too")
    compare.add_argument("--format", choices=_STYLES, default="table")

    check = command("check")
    check.add_argument("method", metavar="FILE.py:NAME")
    check.add_argument("overrides", nargs="*", metavar="OVERRIDE")
    check.add_argument("--attack", action="store_true", help="it is an attack")
    check.add_argument("--data", metavar="FILE", help="check it on your texts")

    listing = command("list")
    listing.add_argument("names", nargs="*", metavar="NAME", help="only these options or groups")
    listing.add_argument("--brief", action="store_true", help="a line each")
    listing.add_argument("--markdown", action="store_true")

    build = command("build-dataset")
    build.add_argument("out", metavar="FILE.jsonl")
    build.add_argument("overrides", nargs="*", metavar="OVERRIDE")

    train = command("train")
    train.add_argument("detector", metavar="NAME|FILE.py:NAME")
    train.add_argument("overrides", nargs="*", metavar="OVERRIDE")
    train.add_argument("--out", metavar="DIR", required=True)

    ratings = command("ratings")
    ratings.add_argument("folder", metavar="DIR")
    ratings.add_argument("sheets", nargs="*", metavar="SHEET", help="one to a rater")
    ratings.add_argument("--out", metavar="FILE.csv", help="write a sheet")
    ratings.add_argument("--count", type=int, default=100, help="documents a dataset")
    ratings.add_argument("--format", choices=_STYLES, default="table")
    _add_sharing(command)
    return root


def _add_sharing(command: Callable[[str], argparse.ArgumentParser]) -> None:
    freeze = command("freeze")
    freeze.add_argument("out", metavar="NAME.suite.json")
    freeze.add_argument("overrides", nargs="*", metavar="OVERRIDE")
    freeze.add_argument("--data", metavar="FILE", action="append")
    freeze.add_argument("--lean", action="store_true", help="store no text that can be rebuilt")
    freeze.add_argument("--floor", action="store_true", help="store what surface features catch")
    freeze.add_argument("--attack", metavar="FILE.py:NAME", action="append", default=[])

    export = command("export")
    export.add_argument("suite", metavar="SUITE")
    export.add_argument("overrides", nargs="*", metavar="OVERRIDE")
    export.add_argument("--out", metavar="FILE.jsonl", required=True)

    submit = command("submit")
    submit.add_argument("source", metavar="DIR|predictions.json")
    submit.add_argument("--out", metavar="FILE.json", required=True)
    submit.add_argument("--suite", help="needed with predictions.json")
    submit.add_argument("--detector", metavar="NAME", help="which of the folder's detectors")
    submit.add_argument("--name", help="the entry's name")
    submit.add_argument("--description")
    submit.add_argument("--training-data", help="all that it was trained or tuned on, or `none`")
    for link in LINKS:
        submit.add_argument(f"--{link}", metavar="URL")

    validate = command("validate")
    validate.add_argument("paths", nargs="+", metavar="FILE|DIR", help="entries, and their suites")

    site = command("leaderboard")
    site.add_argument(
        "sources",
        nargs="*",
        metavar="DIR",
        help="results, entries, suites, or wandb:ENTITY/PROJECT",
    )
    site.add_argument("--out", metavar="SITE", default="site")
    site.add_argument("--show-texts", action="store_true", help="show examples of private data too")
    site.add_argument("--accepted", action="store_true", help="add the project's own entries")
    site.add_argument("--serve", action="store_true", help="then serve it on loopback")
    site.add_argument("--port", type=int, default=8000)

    raid = command("raid")
    raid.add_argument("file", metavar="test.csv")
    raid.add_argument("detector", metavar="NAME|FILE.py:NAME")
    raid.add_argument("overrides", nargs="*", metavar="OVERRIDE")
    raid.add_argument("--out", metavar="DIR", required=True)
    raid.add_argument("--contact", required=True)
    raid.add_argument("--name")
    for link in RAID_LINKS:
        raid.add_argument(f"--{link.replace('_', '-')}", metavar="URL")
