"""The command line. It parses arguments, calls the API, and prints."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from ..benchmark import crashes
from ..benchmark.errors import UserError
from .arguments import parser
from .commands import COMMANDS, refuse, run


def _dispatch(argv: Sequence[str] | None) -> int:
    args, rest = (root := parser()).parse_known_args(argv)
    if args.command == "run":
        return run(args, rest)
    if rest:  # Overrides may stand on both sides of a flag.
        if "overrides" not in args or any(word.startswith("-") for word in rest):
            root.error(f"unrecognised arguments: {' '.join(rest)}")
        args.overrides += rest
    return COMMANDS[args.command](args) or 0


def _skip_last_collection() -> None:
    """Collecting garbage at the exit takes seconds, and frees nothing that matters.

    But a library that is built with nanobind, such as Triton, reports what is left as leaked.
    """
    if not any(meta.__name__ == "nb_meta" for meta in type.__subclasses__(type)):
        gc.freeze()
    else:
        gc.unfreeze()


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Tables and CSV are the same in every locale.
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    if argv is None and sys.argv[1:2] in (["run"], ["check"]):
        crashes.supervise()
        gc.freeze()  # What is imported stays, so no collection need look at it.
    gc.set_threshold(20_000)  # Imports and results make many objects and little garbage.
    atexit.register(_skip_last_collection)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("warning: %(message)s"))
    said: dict[str, logging.LogRecord] = {}
    handler.addFilter(lambda record: said.setdefault(record.getMessage(), record) is record)
    logging.getLogger("detectbench").handlers = [handler]
    # A scheduler's SIGTERM unwinds as Ctrl-C does, so that finished work is committed.
    stop = crashes.stop_once()
    handled = [s for s in crashes.STOPS if signal.getsignal(s) != signal.SIG_IGN]
    before = {sent: signal.signal(sent, stop) for sent in handled}
    try:
        status = _dispatch(argv)
        sys.stdout.flush()
    except UserError as error:
        return refuse(error)
    except KeyboardInterrupt:
        print("\nstopped; finished work is cached, so the same command resumes", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    finally:
        for sent, previous in before.items():
            signal.signal(sent, previous)
    return status
