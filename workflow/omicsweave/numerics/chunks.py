"""Cut long work into pieces, which bounds its temporary memory."""


def pieces(total: int, size: int) -> list[slice]:
    """Cut ``range(total)`` into slices of at most ``size``, and at least 1."""
    size = max(1, size)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
