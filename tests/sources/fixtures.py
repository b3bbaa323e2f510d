"""Fixtures for every test that downloads."""

import socket

import pytest

from tests.sources.server import Services


@pytest.fixture(autouse=True)
def only_this_machine(monkeypatch, tmp_path):
    """Fail before any look-up of another host, and keep clear of proxies and the user's cache."""
    look_up = socket.getaddrinfo

    def local(host, *arguments, **options):
        assert host == "127.0.0.1", f"a test was about to reach {host}"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", local)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("OMICSWEAVE_CACHE", str(tmp_path / "default cache"))


@pytest.fixture
def services():
    with Services() as running:
        yield running
