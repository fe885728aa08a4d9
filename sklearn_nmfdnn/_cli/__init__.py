"""The ``nmfdnn`` command. Its modules import the library only when they run, so ``--help`` is instant."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .. import __version__
from . import attractors, learn, screen, train_meta

_COMMANDS = {
    "learn": (learn, "learn a Boolean rule for each gene from time series"),
    "attractors": (attractors, "list the states and oscillations that a network settles into"),
    "screen": (screen, "list what each knock-out and over-expression does to the attractors"),
    "train-meta": (train_meta, "train a meta-model that predicts weights"),
}
# What a shell reports for a process that Ctrl-C, or a closed pipe, has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    parser = argparse.ArgumentParser(prog="nmfdnn", description="Learn Boolean rules from time series.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module, summary) in _COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=summary, description=summary))
    args = parser.parse_args(argv)
    try:
        with _escaping_output(), warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: _say("note", message)
            _COMMANDS[args.command][0].run(args)
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}." if error.filename else error)
        return 1
    except (ValueError, ImportError) as error:
        _say("error", error)
        return 1
    return 0


@contextmanager
def _escaping_output() -> Iterator[None]:
    """Print a letter that the console lacks as its escape, as stderr does."""
    if not isinstance(stream := sys.stdout, io.TextIOWrapper):
        yield
        return
    errors = stream.errors
    stream.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        stream.reconfigure(errors=errors)


def _say(kind: str, message: object) -> None:
    print(f"nmfdnn: {kind}: {' '.join(str(message).splitlines())}", file=sys.stderr)
