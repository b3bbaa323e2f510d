"""Declarations of the subtypes methods."""

from omicsweave.catalog.method import Method

METHODS: tuple[Method, ...] = ()
