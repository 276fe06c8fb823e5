"""Every error that haarpoon raises on purpose. Each message names the cause and the remedy."""


class HaarpoonError(Exception):
    """The base of all of haarpoon's errors."""


class InputError(HaarpoonError, ValueError):
    """An argument, an option or a listing is not usable."""


class MissingExtraError(InputError):
    """A source or a cluster needs an extra that is not installed."""


class PictureError(HaarpoonError, ValueError):
    """A picture cannot be read. The message is the reason, without the picture's name."""


class NotAPictureError(PictureError):
    """The content is in no picture format at all."""


class TooLargeError(PictureError):
    """The picture is past the limit on bytes or pixels."""


class MissingDecoderError(PictureError):
    """The format needs an extra that is not installed."""


class StorageError(HaarpoonError):
    """The index cannot be opened or written."""


class IndexNotFoundError(StorageError):
    """There is no index at the given place."""


class DamagedIndexError(StorageError):
    """A part of the index fails its checks."""


class SourceError(HaarpoonError):
    """An object store cannot be reached or listed. This stops the run, and nothing is forgotten."""


class ClusterError(HaarpoonError):
    """The cluster cannot be reached, or cannot do the work."""


class CleanupError(HaarpoonError):
    """Files cannot be moved to a quarantine, or back from one."""


def cause(error: Exception) -> str:
    """Word a failure of the system as part of a sentence, without its number and its path."""
    return (getattr(error, "strerror", None) or str(error)).lower()
