"""From a config's source to a checked file in the cache."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omicsweave.config.files import without_password
from omicsweave.config.sources import Fetching
from omicsweave.errors import InputError
from omicsweave.io.streams import Damaged, members_of
from omicsweave.sources import services
from omicsweave.sources.archives import extract
from omicsweave.sources.cache import BY_HAND, RECORD, Entry, Stored, cache_folder
from omicsweave.sources.checks import NotData, check_file, sha256_of
from omicsweave.sources.geo import geo, platform_of
from omicsweave.sources.remote import Member, Remote, Source
from omicsweave.sources.transfer import Address, Client, Passing, discard

LOCATE: dict[str, Callable[[Source, Client], Remote]] = {
    "url": services.url,
    "xena": services.xena,
    "geo": geo,
    "firehose": services.firehose,
    "cbioportal": services.cbioportal,
    "github": services.github,
    "resource": services.resource,
}
#: Keys that mean something to one service only.
OWN_KEYS = {"hub": "xena"} | dict.fromkeys(
    ["platform", "supplement", "platform_annotation", "ncbi_counts"], "geo"
)


class Unavailable(InputError):
    """A file that is well named, but is neither cached nor to be had just now."""


@dataclass(frozen=True)
class Fetched:
    """The file that a source stands for."""

    file: Stored
    #: As served: the archive that held the file, or the file itself.
    download: Stored
    #: See `Remote.reading`.
    reading: Mapping[str, Mapping[str, Any]]


def describe(source: Source) -> str:
    """Write a source as it stands in a config."""
    return without_password(", ".join(f"{key}: {value}" for key, value in source.items()))


def locate(source: Source, client: Client) -> Remote:
    """Say where a source's file may be. This alone does not use the network."""
    service = next(name for name in LOCATE if name in source)
    for key, owner in OWN_KEYS.items():
        if key in source and owner != service:
            raise InputError(f"{describe(source)}: `{key}` goes with `{owner}` only. Remove it.")
    return LOCATE[service](source, client)


def fetch(source: Source, settings: Fetching, *, renewed: set[Path] | None = None) -> Fetched:
    """Return a source's file, downloading it unless the cache has it intact.

    Parameters
    ----------
    source
        A service's key and its options, such as ``{"xena": "survival/LUAD_survival.txt"}``.
    settings
        A plan's ``download_settings``.
    renewed
        If given, download anew and accept changed content, unless the file's cache folder is
        already in this set, which it then joins.
    """
    cache, client = cache_folder(settings), Client(settings["downloads"])
    remote = locate(source, client)
    if source.get("platform_annotation"):
        series = {key: source[key] for key in ("geo", "platform") if key in source}
        remote = geo({"geo": platform_of(fetch(series, settings).file.path)}, client)
    entry = Entry(cache, remote.key)
    pinned = source.get("sha256", "").lower()
    refresh = renewed is not None and entry.folder not in renewed
    if renewed is not None:
        renewed.add(entry.folder)
    stored = None if refresh else entry.intact()
    # An intact file needs no lock, so a cache may be read-only where the analysis runs.
    if not stored or pinned not in ("", stored.sha256):
        with entry.locked():
            stored = _fill(entry, remote, client, describe(source), pinned, refresh)
    wanted = source.get("member") or remote.member
    return Fetched(_member(stored, source, wanted) if wanted else stored, stored, remote.reading)


def _fill(
    entry: Entry, remote: Remote, client: Client, name: str, pinned: str, refresh: bool
) -> Stored:
    """Bring an entry up to date, under its lock."""
    stored = None if refresh else entry.intact()
    if stored and pinned in ("", stored.sha256):
        return stored
    if path := entry.placed_by_hand():
        digest = _pinned(path, pinned, f"{path} is not the file of {name}")
        return entry.store(path, path.name, BY_HAND, digest)

    earlier = entry.recorded()
    address = _download(entry, remote, client, name)
    try:
        digest = _pinned(entry.partial, pinned, f"{address} is not the file of {name}")
        if earlier and digest != earlier.sha256 and not (refresh or pinned):
            raise InputError(
                f"{name} has changed since it was first fetched on {earlier.fetched[:10]} (SHA-256 "
                f"{earlier.sha256[:12]} then, {digest[:12]} now), and the cached copy is lost or "
                "damaged. `omicsweave fetch CONFIG --refresh` accepts the new content."
            )
        return entry.store(entry.partial, address.name, str(address), digest)
    finally:
        discard(entry.partial)


def _pinned(path: Path, pinned: str, fault: str) -> str:
    digest = sha256_of(path)
    if pinned not in ("", digest):
        raise InputError(f"{fault}: its SHA-256 is {digest}. If that is right, correct `sha256`.")
    return digest


def _download(entry: Entry, remote: Remote, client: Client, name: str) -> Address:
    """Try each address in turn, and return the one whose file is now ``entry.partial``."""
    by_hand = f"You can also download it yourself and put it in {entry.folder}"
    if entry.recorded() and not entry.intact():
        by_hand = f"The cached copy is lost or altered. {by_hand}, deleting {RECORD} there"
    if client.settings["offline"]:
        raise Unavailable(
            f"{name} is needed, and `downloads.offline` is set. Run `omicsweave fetch CONFIG` "
            f"where there is a network. {by_hand}."
        )
    faults, down = [], set()
    try:
        for address in remote.addresses:
            if address.service in down:
                continue
            try:
                client.download(address, entry.partial)
                return address
            except (NotData, Damaged, Passing) as error:
                faults.append(f"{address}: {error}")
                if isinstance(error, Passing):
                    down.add(address.service)
    except NotData as error:
        faults.append(str(error))
    advice = "Check the network, or try later: what has arrived is kept." if down else remote.advice
    raise Unavailable(f"Could not download {name}. {'. '.join(faults)}. {advice} {by_hand}.")


def _member(archive: Stored, source: Source, wanted: Member) -> Stored:
    """Return the source's member of an archive, which is cached beside it."""
    entry = Entry(archive.path.parent / ".members", (archive.sha256[:16], describe(source)))
    if stored := entry.intact():
        return stored
    with members_of(archive.path) as members:
        if members is None:
            # A named resource has one member, which may have been placed by hand on its own.
            if "resource" in source and "member" not in source:
                return archive
            fix = "Remove `member`" if "member" in source else "Put the whole archive there instead"
            raise InputError(f"{describe(source)}: {archive.path} is no archive. {fix}.")
        with entry.locked():
            if stored := entry.intact():
                return stored
            try:
                pattern = wanted if isinstance(wanted, str) else wanted(members)
                name = extract(archive.path, members, pattern, entry.partial)
                check_file(entry.partial, name)
                return entry.store(entry.partial, name, archive.origin, sha256_of(entry.partial))
            except (NotData, Damaged) as error:
                raise InputError(f"{describe(source)}: the member is unusable: {error}.") from None
            finally:
                discard(entry.partial)
