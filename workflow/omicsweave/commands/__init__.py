"""The subcommands. Each module has ``configure(parser)`` and ``main(arguments)``."""
