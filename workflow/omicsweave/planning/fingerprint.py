"""A digest of the code behind a job, since Snakemake does not notice an edited module."""

import hashlib
import os
import re
from functools import cache

from omicsweave import PACKAGE

#: Left out: their effect on a job is in its settings.
DECLARATIONS = re.compile(r"(catalog(?!\.kinds)|config|planning|\w+\.settings)\b")
IMPORT = re.compile(rb"from omicsweave\.([\w.]+) import (\([^)]*\)|.*)")


@cache
def _files() -> dict[str, str]:
    """Return the file of each module that counts."""
    folders = ((folder, names) for folder, _, names in os.walk(PACKAGE))
    paths = (
        f"{folder}/{name}" for folder, names in folders for name in names if name[-3:] == ".py"
    )
    start = len(str(PACKAGE)) + 1
    files = {path[start:-3].replace("/", "."): path for path in paths}
    return {module: path for module, path in files.items() if not DECLARATIONS.match(module)}


@cache
def _scan(module: str) -> tuple[bytes, set[str]]:
    """Return a module's digest and the modules that it imports."""
    with open(_files()[module], "rb", buffering=0) as stream:  # noqa: PTH123
        source = stream.read()
    imported = set()
    for parent, names in IMPORT.findall(source):
        if (parent := parent.decode()) in _files():
            imported.add(parent)
        else:
            imported.update(f"{parent}.{name}" for name in re.findall(r"\w+", names.decode()))
    return hashlib.sha256(source).digest(), imported & _files().keys()


@cache
def fingerprint(*modules: str) -> str:
    """Digest these modules of the package and all that they import from it."""
    seen: set[str] = set()
    waiting = _files().keys() & modules
    while waiting:
        seen |= waiting
        waiting = set().union(*(_scan(module)[1] for module in waiting)) - seen
    return hashlib.sha256(b"".join(_scan(module)[0] for module in sorted(seen))).hexdigest()[:16]
