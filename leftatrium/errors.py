"""The errors that a user can act on."""


class InputError(ValueError):
    """Input that the user can mend. The message names the cause in plain words."""


class NotFoundError(InputError):
    """The scan was read, but the structure is not in it."""


def explain(error: Exception) -> str | None:
    """A plain message for an error that the user can mend, and None for a fault of ours."""
    if isinstance(error, InputError):
        return str(error)
    # torch reports a failed allocation on the CPU as a RuntimeError.
    if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):
        return (
            "The computer ran out of memory. Close other programs, or crop the scan to the heart."
        )
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}."
    return None
