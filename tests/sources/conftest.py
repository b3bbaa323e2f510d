from tests.sources.fixtures import only_this_machine, services

__all__ = ["only_this_machine", "services"]
