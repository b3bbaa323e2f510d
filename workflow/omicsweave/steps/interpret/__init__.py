"""Per family, ``interpret(job, section)`` and ``compare(jobs, section)``."""
