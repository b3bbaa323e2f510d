"""Tell a whole data file from a fragment, or from a page served in its place."""

import gzip
import hashlib
import re
import tarfile
import zipfile
import zlib
from pathlib import Path

from omicsweave.errors import InputError

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
CHUNK = 2**20
PAGE = re.compile(rb"\s*(<(!doctype|!--|\?xml|html|head|body|title|script|error|h1)|\{\s*\")", re.I)
#: What the libraries raise for a file that ends early or fails its own checksum.
BROKEN = (EOFError, zlib.error, gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile)


class NotData(InputError):
    """The address answers with something other than the file. Asking again will not help."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Damaged(InputError):
    """The file is cut short or corrupt. Asking again may help."""


def sha256_of(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def check_start(start: bytes, name: str) -> None:
    """Raise `NotData` unless these first bytes could begin the data file called ``name``."""
    if not start:
        raise NotData("it is empty")
    if PAGE.match(start.removeprefix(b"\xef\xbb\xbf")):
        page = "a browser challenge" if b"captcha" in start.lower() else "a web page or an error"
        raise NotData(f"it is {page}, not data")
    if start.startswith(b"version https://git-lfs"):
        raise NotData("it is a Git LFS pointer, not the data")
    begins = {
        "gzip": start.startswith(GZIP) or not name.endswith((".gz", ".tgz")),
        "zip": start.startswith(ZIP) or not name.endswith(".zip"),
    }
    for archive, as_named in begins.items():
        if not as_named:
            raise NotData(f"it is not the {archive} file that its name promises")
    if re.fullmatch(rb"[ -~]{1,200}\s*", start):
        raise NotData(f"it is only the message '{start.decode().strip()}'")


def check_file(path: Path, name: str, *, length_known: bool = True) -> None:
    """Raise `NotData` or `Damaged` unless the file is whole, as far as its format can show.

    Without ``length_known``, plain text must end with its last line.
    """
    with path.open("rb") as stream:
        start = stream.read(4096)
        stream.seek(max(path.stat().st_size - 1024, 0))
        end = stream.read()
    check_start(start, name)
    try:
        if start.startswith(GZIP):
            with gzip.open(path) as unpacked:
                check_start(unpacked.read(4096), "")
                while unpacked.read(CHUNK):
                    pass
        elif start.startswith(ZIP):
            with zipfile.ZipFile(path) as archive:
                if member := archive.testzip():
                    raise Damaged(f"its member {member} is corrupt")
        elif name.endswith(".tar"):
            if end != bytes(1024):
                raise Damaged("it lacks the blocks that end a tar archive")
            with tarfile.open(path) as tar:
                tar.getmembers()
        elif not length_known and b"\0" not in start and not end.endswith((b"\n", b"\r")):
            raise Damaged("it stops in the middle of a line")
    except BROKEN as error:
        raise Damaged(f"it is cut short or corrupt ({error})") from None
