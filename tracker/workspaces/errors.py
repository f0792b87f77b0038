"""Why a workspace call failed, with the HTTP status that tells Baton what to do about it."""

from http import HTTPStatus


class WorkspaceError(Exception):
    """Git or the file system failed. Another try may work."""

    status = HTTPStatus.SERVICE_UNAVAILABLE


class RefusedError(WorkspaceError):
    """The call names something that the hook must not touch."""

    status = HTTPStatus.UNPROCESSABLE_ENTITY


class GoneError(WorkspaceError):
    """There is no such workspace."""

    status = HTTPStatus.GONE


class OvertakenError(WorkspaceError):
    """A later call for the same snapshot has already arrived."""

    status = HTTPStatus.CONFLICT


class RemoteError(WorkspaceError):
    """A remote could not be reached, or said no."""
