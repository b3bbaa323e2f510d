"""Declarations of the drivers methods."""

from omicsweave.catalog.method import Method

METHODS: tuple[Method, ...] = ()
