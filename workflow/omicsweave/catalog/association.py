"""Declarations of the association methods."""

from omicsweave.catalog.method import Method

METHODS: tuple[Method, ...] = ()
