"""Take one file out of an archive. A member's name never decides where anything is written."""

import hashlib
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO

from omicsweave.errors import InputError, examples, suggest
from omicsweave.sources.checks import BROKEN


def is_archive(path: Path) -> bool:
    """Say whether the file is a tar or zip archive."""
    try:
        return tarfile.is_tarfile(path) or zipfile.is_zipfile(path)
    except BROKEN:
        return False


def members(archive: Path) -> Iterator[tuple[PurePosixPath, int, IO[bytes]]]:
    """Yield each regular file's name, size and content, in one pass.

    Links, hidden files, and names that lead out of the archive are passed over.
    """
    for raw, size, content in _contents(archive):
        name = PurePosixPath(raw.replace("\\", "/"))
        if not name.is_absolute() and not any(part.startswith(".") for part in name.parts):
            yield name, size, content


def _contents(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield member.name, member.size, content
        return
    with zipfile.ZipFile(archive) as zipped:
        for info in zipped.infolist():
            if not info.is_dir():
                with zipped.open(info) as content:
                    yield info.filename, info.file_size, content


def extract(archive: Path, pattern: str, target: Path) -> str:
    """Write the one member that matches to ``target``, and return its file name.

    The pattern is held against a member's whole path and against its file name. If the archive
    has a Firehose ``MANIFEST.txt``, the member must have the MD5 listed there.
    """
    names, matches, manifest = [], [], ""
    for name, size, content in members(archive):
        names.append(name.name)
        if any(text == pattern or fnmatchcase(text, pattern) for text in (name.name, str(name))):
            matches.append(name)
            if len(matches) == 1:
                _copy(content, size, target)
        elif name.name == "MANIFEST.txt":
            manifest = content.read(2**22).decode(errors="replace")
    if not matches:
        raise InputError(f"{archive.name} has no member '{pattern}'. {suggest(pattern, names)}")
    if len(matches) > 1:
        raise InputError(
            f"'{pattern}' matches {examples(matches)} in {archive.name}. Name one as `member`, or "
            "leave `member` out and choose per-sample files with `files`."
        )
    _check_manifest(manifest, matches[0].name, target, archive)
    return matches[0].name


def _copy(content: IO[bytes], size: int, target: Path) -> None:
    if size > shutil.disk_usage(target.parent).free:
        raise InputError(
            f"The member unpacks to {size / 1e9:,.1f} GB, more than is free in {target.parent}. "
            "Make room, or set `downloads.cache`."
        )
    with target.open("wb") as stream:
        shutil.copyfileobj(content, stream)


def _check_manifest(manifest: str, name: str, target: Path, archive: Path) -> None:
    for listed, _, listed_name in (line.partition(" ") for line in manifest.splitlines()):
        if listed_name.strip() == name and len(listed) == 32:
            with target.open("rb") as stream:
                digest = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False))
            if digest.hexdigest() != listed:
                raise InputError(
                    f"{name} does not have the MD5 that its archive lists. Delete "
                    f"{archive.parent} and fetch it again."
                )
