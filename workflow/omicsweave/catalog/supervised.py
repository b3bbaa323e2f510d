"""Declarations of the supervised methods."""

from omicsweave.catalog.method import Method

METHODS: tuple[Method, ...] = ()
