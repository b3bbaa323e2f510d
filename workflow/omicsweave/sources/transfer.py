"""HTTP transfers that time out, retry and resume."""

import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from typing import TypeVar, cast
from urllib.parse import unquote

import httpx
import tenacity
from tqdm import tqdm

from omicsweave import __version__
from omicsweave.config.files import without_password
from omicsweave.config.sources import Downloads
from omicsweave.errors import InputError
from omicsweave.io.streams import Damaged
from omicsweave.sources.checks import NotData, check_file, check_start

LONGEST_WAIT = 300
MOST_ATTEMPTS = 200
Result = TypeVar("Result")
_certificates = cache(httpx.create_ssl_context)


class Passing(InputError):
    """A fault of the server or the network that may pass; ``wait`` is what the server asked for."""

    def __init__(self, message: str, wait: float = 0.0) -> None:
        super().__init__(message)
        self.wait = wait


@dataclass(frozen=True)
class Address:
    """One place where a file may be."""

    #: The key of ``downloads.addresses`` that it starts from, or ``url``.
    service: str
    url: str
    #: What the file is called there.
    name: str

    def __str__(self) -> str:
        return without_password(self.url)


class Client:
    """Talks to the services, under the config's ``downloads`` settings."""

    def __init__(self, settings: Downloads) -> None:
        self.settings = settings
        self.bases = cast(Mapping[str, str], settings["addresses"])

    def at(self, service: str, path: str, name: str | None = None) -> Address:
        """Return the address of a path, already quoted, under one of the base addresses."""
        url = f"{self.bases[service].rstrip('/')}/{path}"
        return Address(service, url, name or file_name(url))

    def download(self, address: Address, partial: Path) -> None:
        """Leave the whole, checked file at ``partial``, continuing what an earlier try left."""

        def attempt() -> None:
            length_known = self._transfer(address, partial)
            try:
                check_file(partial, address.name, length_known=length_known)
            except InputError:
                discard(partial)
                raise

        self._retrying(attempt, lambda: _resumable(address, partial)[0])

    def listing(self, address: Address) -> list[str]:
        """Return the names in a folder's HTML index."""

        def attempt() -> str:
            with self._open(address, {}) as response:
                return response.read().decode(errors="replace")

        page = self._retrying(attempt)
        if "index of" not in page.lower():
            raise NotData("it is a web page, but not a folder's index")
        links = re.findall(r'<a href="([^"/?#:]+)"', page)
        return [file_name(link) for link in dict.fromkeys(links)]

    def peek(self, address: Address) -> None:
        """Raise unless the address serves what begins like the file."""

        def attempt() -> None:
            with self._open(address, {}) as response:
                check_start(next(response.iter_raw(4096), b""), address.name)

        self._retrying(attempt)

    def _retrying(self, attempt: Callable[[], Result], kept: Callable[[], int] = int) -> Result:
        """Repeat an attempt through passing faults. One that adds to the bytes ``kept`` is free."""
        most, in_vain = kept(), 0

        def give_up(state: tenacity.RetryCallState) -> bool:
            return in_vain > self.settings["retries"] or state.attempt_number >= MOST_ATTEMPTS

        def count(state: tenacity.RetryCallState) -> None:
            nonlocal most, in_vain
            in_vain = 0 if kept() > most else in_vain + 1
            most = max(most, kept())

        def pause(state: tenacity.RetryCallState) -> float:
            asked = getattr(state.outcome and state.outcome.exception(), "wait", 0.0)
            return min(max(asked, self.settings["retry_wait"] * 2 ** (in_vain - 1)), LONGEST_WAIT)

        def announce(state: tenacity.RetryCallState) -> None:
            fault = state.outcome and state.outcome.exception()
            tqdm.write(f"Retrying in {state.upcoming_sleep:.0f} s: {fault}.", file=sys.stderr)

        passing = tenacity.retry_if_exception_type((Passing, Damaged))
        return tenacity.Retrying(
            retry=passing,
            after=count,
            stop=give_up,
            wait=pause,
            before_sleep=announce,
            reraise=True,
        )(attempt)

    @contextmanager
    def _open(self, address: Address, headers: Mapping[str, str]) -> Iterator[httpx.Response]:
        sent = {"User-Agent": f"omicsweave/{__version__}", "Accept-Encoding": "identity", **headers}
        timeout = self.settings["timeout"]
        try:
            with httpx.stream(
                "GET",
                address.url,
                headers=sent,
                timeout=timeout,
                follow_redirects=True,
                verify=_certificates(),
            ) as response:
                if not ("Range" in headers and response.status_code == 416):
                    _check_status(response, address)
                yield response
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise NotData("it is not, or does not lead to, an HTTP or HTTPS address") from None
        except httpx.TooManyRedirects:
            raise NotData("it redirects without end") from None
        except httpx.TimeoutException:
            raise Passing(f"the server was silent for {timeout:g} s") from None
        except (httpx.ConnectError, httpx.ProxyError) as error:
            raise Passing(f"no connection ({error})") from None
        except httpx.RequestError as error:
            raise Passing(f"the transfer broke off ({error})") from None

    def _transfer(self, address: Address, partial: Path) -> bool:
        """Append the rest of the file, and say whether the server vouched for its length."""
        offset, version = _resumable(address, partial)
        headers = {"Range": f"bytes={offset}-", "If-Range": version} if offset else {}
        with self._open(address, headers) as response:
            total = _total(response, offset, version)
            if response.status_code == 200:
                offset = 0
                discard(partial)
                _note(partial).write_text(f"{address}\n{_version(response)}", encoding="utf-8")
            elif total is None:
                discard(partial)
                raise Passing("the server answered with another part than the one asked for")
            bar = {"unit": "B", "unit_scale": True, "disable": None, "desc": address.name[-40:]}
            with partial.open("ab") as stream, tqdm(total=total, initial=offset, **bar) as progress:
                for chunk in response.iter_raw():
                    progress.update(stream.write(chunk))
            if total is not None and partial.stat().st_size < total:
                raise Passing(f"only {partial.stat().st_size:,} of {total:,} bytes came")
            return total is not None or "Transfer-Encoding" in response.headers


def file_name(url: str) -> str:
    """Return the name that ends an address or its ``file=`` query, with no folder in it."""
    path, _, query = url.partition("#")[0].partition("?")
    named = httpx.QueryParams(query).get("file") or unquote(path)
    return re.split(r"[/\\]", named)[-1].lstrip(".") or "file"


def discard(partial: Path) -> None:
    """Forget a transfer."""
    partial.unlink(missing_ok=True)
    _note(partial).unlink(missing_ok=True)


def _note(partial: Path) -> Path:
    """The file that says which address and version the bytes of ``partial`` came from."""
    return partial.with_name(f"{partial.name}-origin")


def _resumable(address: Address, partial: Path) -> tuple[int, str]:
    """Return the bytes held and their version. Without a version, two files could be spliced."""
    if partial.is_file() and _note(partial).is_file():
        origin, _, version = _note(partial).read_text(encoding="utf-8").partition("\n")
        if origin == str(address) and version:
            return partial.stat().st_size, version
    return 0, ""


def _version(response: httpx.Response) -> str:
    tag = response.headers.get("ETag", "")
    return tag if tag.startswith('"') else response.headers.get("Last-Modified", "")


def _total(response: httpx.Response, offset: int, version: str) -> int | None:
    """Return the whole file's length; None if unknown, or if a part does not continue ours."""
    if response.status_code == 200:
        length = response.headers.get("Content-Length")
        return int(length) if length else None
    part = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
    continues = part and offset and int(part[1]) == offset and _version(response) == version
    return int(part[2]) if part and continues else None


def _check_status(response: httpx.Response, address: Address) -> None:
    status = response.status_code
    if status in (200, 206):
        return
    answer = f"the server answered {status} {response.reason_phrase}".strip()
    # NCBI's file server answers 403 now and then, and 404 for a file that it lacks.
    if status in (408, 425, 429) or status >= 500 or (status, address.service) == (403, "geo"):
        raise Passing(answer, _seconds_asked(response.headers.get("Retry-After", "")))
    raise NotData(answer, status)


def _seconds_asked(header: str) -> float:
    """Read ``Retry-After``, which is a number of seconds or a date."""
    with suppress(ValueError):
        if header.isdigit():
            return int(header)
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0.0
