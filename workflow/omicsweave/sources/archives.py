"""Take one file out of an archive. A member's name never decides where anything is written."""

import hashlib
import re
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from omicsweave.errors import InputError, examples, suggest
from omicsweave.io.streams import Source


def text_of(member: Source) -> str:
    """Return a small member, such as a manifest, as text."""
    with member.open() as content:
        return content.read(2**22).decode(errors="replace")


def extract(archive: Path, members: list[Source], pattern: str, target: Path) -> str:
    """Write the one member that matches to ``target``, and return its file name.

    The pattern is held against a member's whole path and against its file name. If the archive
    has a Firehose ``MANIFEST.txt``, the member must have the MD5 listed there.
    """

    def fits(name: str) -> bool:
        return name == pattern or fnmatchcase(name, pattern)

    matches = [one for one in members if fits(one.name) or fits(str(one.member))]
    if not matches:
        hint = suggest(pattern, (one.name for one in members))
        raise InputError(f"{archive.name} has no member '{pattern}'. {hint}")
    if len(matches) > 1:
        found = examples(one.member for one in matches)
        raise InputError(
            f"'{pattern}' matches {found} in {archive.name}. Name one as `member`, or "
            "leave `member` out and choose per-sample files with `files`."
        )
    (member,) = matches
    if member.size > shutil.disk_usage(target.parent).free:
        raise InputError(
            f"The member unpacks to {member.size / 1e9:,.1f} GB, more than is free in "
            f"{target.parent}. Make room, or set `downloads.cache`."
        )
    digest = hashlib.md5(usedforsecurity=False)
    with member.open() as content, target.open("wb") as stream:
        while chunk := content.read(2**20):
            stream.write(chunk)
            digest.update(chunk)
    manifest = "\n".join(text_of(one) for one in members if one.name == "MANIFEST.txt")
    listed = re.findall(rf"(?m)^(\S{{32}}) +{re.escape(member.name)}\s*$", manifest)
    if set(listed) - {digest.hexdigest()}:
        raise InputError(
            f"{member.name} does not have the MD5 that its archive lists. Delete "
            f"{archive.parent} and fetch it again."
        )
    return member.name
