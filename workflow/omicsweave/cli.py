"""The ``omicsweave`` command."""

import argparse
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from omicsweave import __version__, commands
from omicsweave.errors import OmicsweaveError


def make_parser() -> argparse.ArgumentParser:
    """Return the parser of all subcommands."""
    parser = argparse.ArgumentParser(
        prog="omicsweave", description="Multi-omics cohort analysis from files to one report."
    )
    parser.add_argument("--version", action="version", version=f"omicsweave {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        command = import_module(f"omicsweave.commands.{found.name}")
        summary = (command.__doc__ or "").partition("\n")[0]
        subparser = subparsers.add_parser(found.name, help=summary, description=summary)
        subparser.set_defaults(main=command.main)
        command.configure(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    cut = words.index("--") if "--" in words else len(words)
    arguments = make_parser().parse_args(words[:cut])
    arguments.snakemake_options = words[cut + 1 :]
    try:
        return arguments.main(arguments)
    except OmicsweaveError as error:
        print(f"error: {error}", file=sys.stderr)
    except OSError as error:
        print(f"error: {error.strerror or error}: {error.filename or ''}", file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        return 130
    return 1
