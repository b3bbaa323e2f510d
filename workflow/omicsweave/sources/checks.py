"""Tell a whole data file from a fragment, or from a page served in its place."""

import hashlib
import re
from contextlib import nullcontext
from pathlib import Path

from omicsweave.errors import InputError
from omicsweave.io.streams import Damaged, file_at, members_of, unpacked

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
PAGE = re.compile(rb"\s*(<(!doctype|!--|\?xml|html|head|body|title|script|error|h1)|\{\s*\")", re.I)


class NotData(InputError):
    """The address answers with something other than the file. Asking again will not help."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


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
    for archive, endings, mark in (("gzip", (".gz", ".tgz"), GZIP), ("zip", (".zip",), ZIP)):
        if name.endswith(endings) and not start.startswith(mark):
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
    if name.endswith(".tar") and not start.startswith(GZIP) and end != bytes(1024):
        raise Damaged("it lacks the blocks that end a tar archive")
    if not (length_known or b"\0" in start or start.startswith(GZIP) or end[-1:] in b"\r\n"):
        raise Damaged("it stops in the middle of a line")
    try:
        _read_through(path, archive=start.startswith(ZIP) or name.endswith(".tar"))
    except Damaged as error:
        raise Damaged(f"it is cut short or corrupt ({error.__cause__ or error})") from None


def _read_through(path: Path, *, archive: bool) -> None:
    """Unpack a file, or an archive's members, to the end, where their checksums are compared."""
    with members_of(path, workbooks=True) if archive else nullcontext() as members:
        if archive and members is None:
            raise Damaged("it has no list of its members")
        for source in members or [file_at(path)]:
            with unpacked(source) as stream:
                if stream.compressed and not archive:
                    check_start(stream.read(4096), "")
                while (archive or stream.compressed) and stream.read(2**20):
                    pass
