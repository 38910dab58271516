"""The error that is the user's to fix."""


class UserError(Exception):
    """A mistake in the input or the set-up. Its message names the cause and the remedy."""


class ModelUnavailableError(UserError):
    """A model cannot be downloaded, or does not fit this machine."""


def first_line(error: BaseException) -> str:
    """The start of a library's message, for use inside a one-line error of ours."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__
