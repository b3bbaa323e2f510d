"""Each fault ends in the right file or a clear error, and never in a bad cache entry."""

import hashlib
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import numpy as np
import pytest

from omicsweave.errors import InputError
from omicsweave.sources.fetch import fetch
from tests.sources.server import NOT_FOUND, S3_DENIED, cut, gzipped, stall, status, tar_of


def table(seed):
    rows = np.random.default_rng(seed).integers(1000, 9999, (3000, 4))
    return "".join("\t".join(map(str, row)) + "\n" for row in rows).encode()


TABLE, CHANGED = table(1), table(2)
CAPTCHA = b'<!doctype html><html><script src="recaptcha/api.js"></script></html>\n'
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


class Served:
    """One file at a plain address, and a cache for it."""

    def __init__(self, services, cache, name, content):
        self.services, self.cache, self.path = services, cache, f"/files/{name}"
        services.files[self.path] = content
        self.faults = services.faults[self.path]

    def fetch(self, source=(), renewed=None, **keys):
        source = {"url": self.services.host + self.path, **dict(source)}
        return fetch(source, self.services.settings(self.cache, **keys), renewed=renewed).file

    @property
    def ranges(self):
        return [asked for _, asked in self.services.requests]

    @property
    def cached(self):
        return [path for path in self.cache.rglob("[!.]*") if path.is_file()]


@pytest.fixture
def plain(services, tmp_path):
    return Served(services, tmp_path, "table.tsv", TABLE)


@pytest.fixture
def packed(services, tmp_path):
    return Served(services, tmp_path, "table.tsv.gz", gzipped(TABLE))


def test_a_file_is_fetched_once_and_recorded(plain):
    stored = plain.fetch()
    assert stored.path.read_bytes() == TABLE
    assert (stored.bytes, stored.sha256) == (len(TABLE), hashlib.sha256(TABLE).hexdigest())
    assert plain.fetch(offline=True) == stored
    assert len(plain.ranges) == 1


def test_a_broken_transfer_resumes_for_as_long_as_it_gains(plain):
    plain.faults += [cut(5000)] * 6
    assert plain.fetch(retries=1).path.read_bytes() == TABLE
    assert plain.ranges == [None, *(f"bytes={5000 * i}-" for i in range(1, 7))]


def test_a_later_run_resumes(plain):
    plain.faults += [cut(5000), status(503), status(503)]
    with pytest.raises(InputError, match="503"):
        plain.fetch(retries=1)
    assert plain.cached == []
    assert plain.fetch().path.read_bytes() == TABLE
    assert plain.ranges[-1] == "bytes=5000-"


@pytest.mark.parametrize(
    "answer",
    [
        cut(None, ranges=False),
        status(206, TABLE[4000:], Content_Range=f"bytes 4000-{len(TABLE) - 1}/{len(TABLE)}"),
        status(206, TABLE[5000:]),
        status(416),
    ],
    ids=["whole file", "another part", "no range stated", "refused"],
)
def test_it_starts_over_unless_the_right_part_comes(plain, answer):
    plain.faults += [cut(5000), answer]
    assert plain.fetch().path.read_bytes() == TABLE


@pytest.mark.parametrize("habits", [{}, {"versioned": False}, {"checks_version": False}])
def test_two_versions_are_never_spliced(plain, habits):
    def cut_then_change(request):
        request.serve(5000, **habits)
        plain.services.files[plain.path] = CHANGED

    plain.faults += [cut_then_change, cut(None, **habits)]
    assert plain.fetch().path.read_bytes() == CHANGED


def test_a_stall_times_out_and_resumes(plain):
    plain.faults.append(stall(7000))
    assert plain.fetch(timeout=0.5).path.read_bytes() == TABLE
    assert plain.ranges[1] == "bytes=7000-"


@pytest.mark.parametrize(
    ("name", "content", "headers"),
    [
        ("a.gz", gzipped(TABLE), {}),
        ("gzip_under_a_bare_name", gzipped(TABLE), {}),
        ("a.tar", tar_of({"a": TABLE[:512], "b": TABLE}), {}),
        ("a.tsv", TABLE + b"x", {"Content_Length": None}),
    ],
    ids=["gzip", "bare gzip", "tar", "text of unstated length"],
)
def test_a_fragment_served_as_whole_is_never_cached(services, tmp_path, name, content, headers):
    served = Served(services, tmp_path, name, content)
    served.faults += [status(200, content[:1024], **headers)] * 3
    with pytest.raises(InputError, match=r"cut short|lacks the blocks|middle of a line"):
        served.fetch(retries=1)
    assert served.cached == []
    assert served.fetch().path.read_bytes() == content


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (NOT_FOUND, "web page"),
        (S3_DENIED, "web page or an error"),
        (gzipped(NOT_FOUND), "web page"),
        (b'{"message": "rate limit"}', "an error"),
        (CAPTCHA, "browser challenge"),
        (POINTER, "Git LFS pointer"),
        (b"Service unavailable\n", "only the message 'Service unavailable'"),
        (b"", "empty"),
    ],
)
def test_an_error_served_as_200_is_named(plain, body, words):
    plain.faults.append(status(200, body))
    with pytest.raises(InputError, match=f"{words}.*put it in"):
        plain.fetch()
    assert plain.cached == []


def test_a_gzip_name_needs_gzip_content(packed):
    packed.faults.append(status(200, b"Down for\nmaintenance\n"))
    with pytest.raises(InputError, match="not the gzip file"):
        packed.fetch()


def test_a_busy_server_is_waited_for(packed, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    soon = formatdate(time.time() + 100, usegmt=True)
    packed.faults += [status(503), status(503), status(429, Retry_After=40)]
    packed.faults += [status(429, Retry_After=soon)]
    assert packed.fetch(retry_wait=2).bytes == len(gzipped(TABLE))
    assert waits == [2, 4, 40, pytest.approx(90, abs=10)]


def test_a_missing_file_is_not_asked_for_again(plain):
    plain.faults.append(status(404, NOT_FOUND))
    with pytest.raises(InputError, match="404 Not Found"):
        plain.fetch()
    assert len(plain.ranges) == 1


def test_redirects_are_followed_but_not_for_ever(plain, services):
    plain.faults += [status(302, Location=plain.path)] * 21
    with pytest.raises(InputError, match="redirects without end"):
        plain.fetch()
    plain.faults[:] = [status(301, Location=services.other_host + plain.path)]
    assert plain.fetch().path.read_bytes() == TABLE


def test_no_network(services, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        source = {"url": f"http://name:secret@127.0.0.1:{deaf.getsockname()[1]}/a.tsv"}
        with pytest.raises(InputError, match=r"no connection.*Check the network") as raised:
            fetch(source, services.settings(tmp_path, retries=1))
    assert "secret" not in str(raised.value)


def test_a_damaged_copy_is_replaced(plain):
    plain.fetch().path.write_bytes(CHANGED)
    with pytest.raises(InputError, match=r"offline.*lost or altered"):
        plain.fetch(offline=True)
    assert plain.fetch().path.read_bytes() == TABLE


def test_changed_content_is_taken_only_on_request(plain, services):
    stored = plain.fetch()
    services.files[plain.path] = CHANGED
    assert plain.fetch() == stored
    stored.path.unlink()
    with pytest.raises(InputError, match=r"has changed.*--refresh"):
        plain.fetch()
    assert plain.cached == []
    assert plain.fetch(renewed=set()).path.read_bytes() == CHANGED


def test_a_failed_refresh_keeps_the_old_copy(plain):
    stored = plain.fetch()
    plain.faults.append(status(200, CAPTCHA))
    with pytest.raises(InputError):
        plain.fetch(renewed=set())
    assert plain.fetch(offline=True) == stored


def test_a_pinned_checksum_is_enforced(plain):
    with pytest.raises(InputError, match=hashlib.sha256(TABLE).hexdigest()):
        plain.fetch({"sha256": "0" * 64})
    assert plain.cached == []
    assert plain.fetch({"sha256": hashlib.sha256(TABLE).hexdigest().upper()}).bytes == len(TABLE)
    with pytest.raises(InputError, match="correct `sha256`"):
        plain.fetch({"sha256": "0" * 64})


def test_a_file_placed_where_the_error_says_is_checked_and_accepted(packed, tmp_path):
    with pytest.raises(InputError, match="put it in") as raised:
        packed.fetch(offline=True)
    placed = tmp_path / str(raised.value).partition("put it in ")[2][:-1] / "table (1).gz"
    placed.write_bytes(gzipped(TABLE)[:900])
    with pytest.raises(InputError, match="cut short"):
        packed.fetch()
    placed.write_bytes(gzipped(CHANGED))
    stored = packed.fetch()
    assert (stored.path, stored.origin) == (placed, "placed by hand")
    assert packed.ranges == []


def test_runs_at_once_share_one_download(plain):
    def slowly(request):
        time.sleep(0.3)
        request.serve()

    plain.faults.append(slowly)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: plain.fetch(), range(4)))
    assert len(set(results)) == len(plain.ranges) == 1
    assert results[0].path.read_bytes() == TABLE
