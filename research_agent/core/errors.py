"""The exceptions that reach the user. Each message names the cause and the fix."""


class SetupError(Exception):
    """A question, setting, file or folder cannot be used."""


class BatchStopped(Exception):
    """No row can go on for now. None is used up, and the same command carries on."""


class CostCapReached(BatchStopped):
    pass


class Terminated(KeyboardInterrupt):
    """A signal to end. It unwinds as Ctrl-C does, so that a table is written and servers are stopped."""


class ModelUnavailable(SetupError):
    """The embedded model could not be downloaded or started."""


def first_of(error: Exception) -> Exception:
    """Of the errors that a group of tasks raised."""
    return first_of(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
