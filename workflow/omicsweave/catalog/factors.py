"""Declarations of the factors methods."""

from omicsweave.catalog.method import Method

METHODS: tuple[Method, ...] = ()
