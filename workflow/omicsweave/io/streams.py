"""The files behind a path, unpacked as they are read, within the limits on size."""

import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from gzip import BadGzipFile
from pathlib import Path, PurePosixPath
from typing import IO, Any

from xopen import xopen

from omicsweave.config.sources import File
from omicsweave.errors import InputError, examples

MAX_CELLS = 10_000_000_000
MAX_LINE_BYTES = 256 * 2**20
#: Beyond ``UNCHECKED_BYTES``, a file may not unpack to more than this multiple of its size.
MAX_EXPANSION, UNCHECKED_BYTES = 400, 32 * 2**20
#: Files that archives and folders hold beside the data.
BYSTANDERS = re.compile(
    r"(?i)(~\$|manifest|readme|license).*|annotations\.txt|.*\.(md5|summary|parcel|idat.*)"
)
DAMAGE = (EOFError, zlib.error, BadGzipFile, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)


class Damaged(InputError):
    """A file is cut short or corrupt."""


@dataclass(frozen=True)
class Source:
    """One file, on disk or in an archive."""

    #: How messages name it.
    label: str
    #: Its path within its folder or archive.
    member: PurePosixPath
    size: int
    open: Callable[[], Any]

    @property
    def name(self) -> str:
        """The file's own name, without its folder."""
        return self.member.name


def check_cells(label: str, cells: float, cell_bytes: int = 8) -> None:
    """Refuse a table that is beyond the limit, or that could not fit in this machine's memory."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if cells > MAX_CELLS or cells * cell_bytes > memory:
        raise InputError(
            f"{label} holds about {cells:,.0f} values, which need {cells * cell_bytes / 2**30:,.0f}"
            f" GiB. The limit is {MAX_CELLS:,} values, and this machine has {memory / 2**30:.0f} "
            "GiB. Cut the file to fewer features or samples, or use a larger machine."
        )


def check_expansion(label: str, packed: int, unpacked: int) -> None:
    """Refuse a decompression bomb."""
    if unpacked > max(UNCHECKED_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{label} unpacks to more than {MAX_EXPANSION} times its size, as a decompression "
            "bomb does. If you trust it, unpack it and name the unpacked file."
        )


class _Counted(io.RawIOBase):
    """A stream that counts the bytes read from it."""

    def __init__(self, stream: Any) -> None:
        self.stream, self.total = stream, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self.stream.readinto(buffer)
        self.total += size
        return size


class Unpacked(_Counted):
    """A file's bytes, decompressed if need be, which knows how far it has been read."""

    def __init__(self, source: Source, packed: IO[bytes]) -> None:
        self.source, self.packed = source, _Counted(packed)
        # Given a stream without a name, xopen goes by the content, which a name may belie.
        nameless = io.BufferedReader(self.packed)
        super().__init__(xopen(nameless, "rb", threads=0))
        self.compressed = self.stream is not nameless

    def readinto(self, buffer: Any) -> int:
        try:
            size = super().readinto(buffer)
        except Exception as error:  # Each of xopen's decompressors has its own class.
            raise _damaged(self.source.label, error) from error
        check_expansion(self.source.label, self.packed.total, self.total)
        return size

    @property
    def share_read(self) -> float:
        """How much of the file has been read, from 0 to 1."""
        return min(max(self.packed.total, 1) / max(self.source.size, 1), 1.0)


@contextmanager
def _damage_explained(label: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise _damaged(label, error) from error


def _damaged(label: str, error: Exception) -> Damaged:
    return Damaged(f"{label} is cut short or damaged ({error}). Copy or download it again.")


@contextmanager
def unpacked(source: Source) -> Iterator[Unpacked]:
    """Open one file."""
    with _damage_explained(source.label), source.open() as packed:
        yield Unpacked(source, packed)


@contextmanager
def members_of(path: Path, *, workbooks: bool = False) -> Iterator[list[Source] | None]:
    """Yield the files of a folder, tar or zip archive; None for any other file.

    An archive's links, hidden files and names that lead out of it are passed over. A workbook is
    a zip archive too, but counts as one only with ``workbooks``.
    """
    with _damage_explained(str(path)), ExitStack() as stack:
        if (entries := _entries(path, stack, workbooks)) is None:
            yield None
            return
        named = ((PurePosixPath(name.replace("\\", "/")), n, opener) for name, n, opener in entries)
        yield [
            Source(f"{path}/{member}", member, size, opener)
            for member, size, opener in named
            if not member.is_absolute() and not any(part.startswith(".") for part in member.parts)
        ]


def file_at(path: Path) -> Source:
    """Return a file on disk, whatever it holds."""
    name, size = PurePosixPath(path.name), path.stat().st_size
    return Source(str(path), name, size, partial(path.open, "rb"))


def path_of(spec: File) -> Path:
    """Return the file that a config names, once it has been made local."""
    assert spec["path"] is not None
    return Path(spec["path"])


@contextmanager
def sources_at(path: Path, pattern: str | None = None) -> Iterator[list[Source]]:
    """Yield the file at ``path``, or those of a folder, tar or zip archive that match."""
    with members_of(path) as members:
        if members is None:
            yield [file_at(path)]
            return
        if pattern:
            chosen = [one for one in members if fnmatch(one.label, f"*/{pattern}")]
        else:
            chosen = [one for one in members if not BYSTANDERS.fullmatch(one.name)]
            # Firehose's clinical archive has the curated sheet beside its raw material.
            chosen = [one for one in chosen if one.name.endswith(".picked.txt")] or chosen
        if not chosen:
            found = examples(one.name for one in members) or "nothing"
            raise InputError(f"{path} holds no file to read; it has {found}. Set `files`.")
        yield chosen


def _entries(path: Path, stack: ExitStack, workbooks: bool) -> list[tuple[str, int, Any]] | None:
    """List the name, size and opener of each regular file."""
    if path.is_dir():
        files = (one for one in sorted(path.rglob("*")) if one.is_file())
        return [(str(f.relative_to(path)), f.stat().st_size, partial(f.open, "rb")) for f in files]
    size = path.stat().st_size
    if size and tarfile.is_tarfile(path):
        tar = stack.enter_context(tarfile.open(path))  # noqa: SIM115
        found = []
        for member in tar:
            check_expansion(str(path), size, member.offset_data + member.size)
            if member.isfile():
                found.append((member.name, member.size, partial(tar.extractfile, member)))
        return found
    if zipfile.is_zipfile(path):
        archive = stack.enter_context(zipfile.ZipFile(path))
        check_expansion(str(path), size, sum(entry.file_size for entry in archive.infolist()))
        if workbooks or not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            entries = (entry for entry in archive.infolist() if not entry.is_dir())
            return [(one.filename, one.file_size, partial(archive.open, one)) for one in entries]
    return None
