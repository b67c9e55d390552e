"""Problems that a user can fix. Each message names the cause and the fix, and never holds a secret."""


class SpiaError(Exception):
    """Shown as a message without a traceback; the command exits 2. Anything else is a bug in Spia."""


class InputError(SpiaError, ValueError):
    """A monitor file, an argument or the data is not what Spia can work with."""


class UnavailableError(SpiaError):
    """A database or service could not be reached or used. Trying again later may help."""


class RefusedError(SpiaError):
    """The request is well formed, but acting on it now would be wrong or unsafe."""
