"""The cache that runs share: one folder per file, with its size and checksum beside it."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from omicsweave.config.sources import Fetching
from omicsweave.errors import InputError, examples
from omicsweave.io.streams import Damaged
from omicsweave.sources.checks import NotData, check_file, sha256_of

RECORD = ".record.json"
BY_HAND = "placed by hand"


def cache_folder(settings: Fetching) -> Path:
    """Return the cache's folder, given a plan's ``download_settings``."""
    if named := settings["downloads"]["cache"]:
        return (Path(settings["base"]) / Path(named).expanduser()).resolve()
    default = os.environ.get("OMICSWEAVE_CACHE") or user_cache_path("omicsweave")
    return Path(default).expanduser().resolve()


@dataclass(frozen=True)
class Stored:
    """A whole file in the cache."""

    path: Path
    #: Where it came from.
    origin: str
    bytes: int
    sha256: str
    fetched: str


class Entry:
    """One file's folder. Hidden files in it are ours; the one other is the file."""

    def __init__(self, cache: Path, key: Sequence[str]) -> None:
        self.folder = cache.joinpath(*map(_folder_name, key))
        #: Where the file is written until it is whole.
        self.partial = self.folder / ".partial"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. The lock ends with its process, however that ends."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / ".lock", mode=0o666)
        try:
            lock.acquire(timeout=2)
        except Timeout:
            print(f"Waiting for another run to finish with {self.folder}.", file=sys.stderr)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def recorded(self) -> Stored | None:
        """Return what was stored, whether or not the file is still so."""
        try:
            facts = json.loads((self.folder / RECORD).read_bytes())
            return Stored(**facts | {"path": self.folder / facts["path"]})
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def intact(self) -> Stored | None:
        """Return the recorded file, if it still has its size and checksum."""
        stored = self.recorded()
        if stored and stored.path.is_file() and stored.path.stat().st_size == stored.bytes:
            return stored if sha256_of(stored.path) == stored.sha256 else None
        return None

    def placed_by_hand(self) -> Path | None:
        """Return a file that no record speaks of, once it has passed a download's checks."""
        known = self.recorded()
        found = [path for path in sorted(self.folder.glob("[!.]*")) if path.is_file()]
        found = [path for path in found if not known or path != known.path]
        if len(found) > 1:
            names = examples(path.name for path in found)
            raise InputError(f"{self.folder} should hold one file, and holds {names}. Keep one.")
        for path in found:
            try:
                check_file(path, path.name)
            except (NotData, Damaged) as error:
                raise InputError(f"{path} cannot be used: {error}. Replace or delete it.") from None
        return found[0] if found else None

    def store(self, path: Path, name: str, origin: str, sha256: str) -> Stored:
        """Make a whole file the entry's own, under ``name``."""
        earlier, today = self.recorded(), datetime.now(UTC).isoformat(timespec="seconds")
        stored = Stored(self.folder / name, origin, path.stat().st_size, sha256, today)
        if earlier and earlier.path != path:
            earlier.path.unlink(missing_ok=True)
        # The record goes first, so that an interruption cannot pass for a file placed by hand.
        draft = self.folder / f"{RECORD}-draft"
        draft.write_text(json.dumps(asdict(stored) | {"path": name}, indent=1), encoding="utf-8")
        draft.replace(self.folder / RECORD)
        path.replace(stored.path)
        return stored


def _folder_name(part: str) -> str:
    """Keep a name readable, and distinct from every other that is simplified alike."""
    plain = re.sub(r"[^\w.+-]+", "_", part, flags=re.ASCII).strip("._")[-100:]
    return part if plain == part else f"{plain}-{hashlib.sha256(part.encode()).hexdigest()[:8]}"
