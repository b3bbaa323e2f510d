"""The files behind a path, unpacked as they are read, within the limits on size."""

import bz2
import gzip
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
from pathlib import Path, PurePosixPath
from typing import IO, Any

from omicsweave.errors import InputError, examples

MAX_CELLS = 10_000_000_000
MAX_LINE_BYTES = 256 * 2**20
#: Beyond ``UNCHECKED_BYTES``, a file may not unpack to more than this multiple of its size.
MAX_EXPANSION, UNCHECKED_BYTES = 400, 32 * 2**20
#: Files that archives and folders hold beside the data.
BYSTANDERS = (".*", "~$*", "manifest*", "readme*", "license*", "*.md5", "*.summary", "*.idat*")
DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, tarfile.TarError)
_LINE_END = re.compile(rb"[\r\n]")
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}


@dataclass(frozen=True)
class Source:
    """One file, on disk or in an archive."""

    #: How messages name it.
    label: str
    size: int
    open: Callable[[], Any]

    @property
    def name(self) -> str:
        """The file's own name, without its folder."""
        return PurePosixPath(self.label).name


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


class Unpacked(io.RawIOBase):
    """A file's bytes, decompressed if need be, which knows how far it has been read."""

    def __init__(self, source: Source, packed: IO[bytes]) -> None:
        self.source, self.packed = source, packed
        start = packed.read(8)
        packed.seek(0)
        unpack = next((use for magic, use in _UNPACKERS.items() if start.startswith(magic)), None)
        self.stream: Any = unpack(packed) if unpack else packed
        self.total = self.line = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self.stream.readinto(buffer)
        self.total += size
        self.line = 0 if _LINE_END.search(buffer, 0, size) else self.line + size
        check_expansion(self.source.label, self.packed.tell(), self.total)
        if self.line > MAX_LINE_BYTES:
            raise InputError(
                f"{self.source.label} has a line of over {MAX_LINE_BYTES // 2**20} MiB, which is "
                "beyond the limit. Save the table with features in rows."
            )
        return size

    @property
    def share_read(self) -> float:
        """How much of the file has been read, from 0 to 1."""
        return max(self.packed.tell(), 1) / max(self.source.size, 1)


@contextmanager
def _damage_explained(label: str) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, zipfile.BadZipFile) as error:
        raise InputError(
            f"{label} is cut short or damaged ({error}). Copy or download it again."
        ) from None


@contextmanager
def unpacked(source: Source) -> Iterator[Unpacked]:
    """Open one file."""
    with _damage_explained(source.label), source.open() as packed:
        yield Unpacked(source, packed)


@contextmanager
def sources_at(path: Path, pattern: str | None = None) -> Iterator[list[Source]]:
    """Yield the file at ``path``, or those of a folder, tar or zip archive that match."""
    with _damage_explained(str(path)), ExitStack() as stack:
        members = _members(path, stack)
        if members is None:
            yield [Source(str(path), path.stat().st_size, partial(path.open, "rb"))]
            return
        if pattern:
            chosen = [one for one in members if fnmatch(one.label, f"*/{pattern}")]
        else:
            chosen = [one for one in members if not _is_bystander(one.name)]
            # Firehose's clinical archive has the curated sheet beside its raw material.
            chosen = [one for one in chosen if one.name.endswith(".picked.txt")] or chosen
        if not chosen:
            found = examples(one.name for one in members) or "nothing"
            raise InputError(f"{path} holds no file to read; it has {found}. Set `files`.")
        yield chosen


def _is_bystander(name: str) -> bool:
    return any(fnmatch(name.lower(), pattern) for pattern in BYSTANDERS)


def _members(path: Path, stack: ExitStack) -> list[Source] | None:
    if path.is_dir():
        files = (one for one in sorted(path.rglob("*")) if one.is_file())
        return [Source(str(one), one.stat().st_size, partial(one.open, "rb")) for one in files]
    size, found = path.stat().st_size, []
    with unpacked(Source(str(path), size, partial(path.open, "rb"))) as stream:
        start = stream.read(512)
    if start[257:262] == b"ustar":
        tar = stack.enter_context(tarfile.open(path))  # noqa: SIM115
        for member in tar:
            check_expansion(str(path), size, member.offset_data + member.size)
            if member.isfile():
                opener = partial(tar.extractfile, member)
                found.append(Source(f"{path}/{member.name}", member.size, opener))
        return found
    if start.startswith(b"PK\x03\x04") and zipfile.is_zipfile(path):
        archive = stack.enter_context(zipfile.ZipFile(path))
        check_expansion(str(path), size, sum(entry.file_size for entry in archive.infolist()))
        if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return [
                Source(f"{path}/{entry.filename}", entry.file_size, partial(archive.open, entry))
                for entry in archive.infolist()
                if not entry.is_dir()
            ]
    return None
