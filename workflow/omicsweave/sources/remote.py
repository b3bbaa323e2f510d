"""What a service makes of a config's source: where the file may be, and how it is cached."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from omicsweave.io import streams
from omicsweave.sources.transfer import Address

#: The keys of `config.sources.Source` that a config gives.
Source = Mapping[str, Any]
#: The name or pattern of an archive's member, or what finds it among the members.
Member = str | Callable[[list[streams.Source]], str]


@dataclass(frozen=True)
class Remote:
    """A public file."""

    #: Its folder in the cache. A base address is no part of it, so mirrors share an entry.
    key: tuple[str, ...]
    #: Where to ask, in order. It is read only when the file is not cached, and may list folders.
    addresses: Iterable[Address]
    member: Member | None = None
    #: What to check when no address has the file.
    advice: str = "Check the address."
    #: By a block's kind, the settings that the file needs to be read as that kind.
    reading: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
