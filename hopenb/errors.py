"""The exceptions that hopenb raises. Each message names the file and the cause."""


class HopenbError(Exception):
    """Base of every error that hopenb raises on purpose."""


class MediaError(HopenbError):
    """A picture or video is missing, unreadable or past a limit."""


class ArgumentError(HopenbError, ValueError):
    """An argument cannot be used, such as a box outside its picture."""


class ModelError(HopenbError):
    """The network's files cannot be fetched, written or loaded."""


class FormatError(HopenbError):
    """A stored file is damaged, is not hopenb's, or comes from an incompatible release."""


class IndexNotFoundError(HopenbError, FileNotFoundError):
    """There is no index at the path."""


class IndexLockedError(HopenbError):
    """Another writer holds the index."""
