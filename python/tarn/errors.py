"""The exceptions of DB-API 2.0, chosen by SQLSTATE."""


class Warning(UserWarning):
    """A warning from a statement, for example that it skipped some rows."""


class Error(Exception):
    """The base of Tarn's errors. An error's text is "[SQLSTATE] message"."""

    @property
    def sqlstate(self) -> str:
        return str(self)[1:6]

    @property
    def message(self) -> str:
        return str(self)[8:]


class InterfaceError(Error):
    """A connection or a cursor is closed."""


class DatabaseError(Error):
    pass


class DataError(DatabaseError):
    pass


class OperationalError(DatabaseError):
    pass


class IntegrityError(DatabaseError):
    pass


class InternalError(DatabaseError):
    pass


class ProgrammingError(DatabaseError):
    pass


class NotSupportedError(DatabaseError):
    pass


_BY_CLASS: dict[str, type[Error]] = {
    "08": InterfaceError,
    "0A": NotSupportedError,
    "21": ProgrammingError,
    "22": DataError,
    "23": IntegrityError,
    "24": ProgrammingError,
    "25": ProgrammingError,
    "2B": ProgrammingError,
    "42": ProgrammingError,
    "XX": InternalError,
}


def from_state(sqlstate: str, message: str) -> Error:
    """Returns an exception of the DB-API class that fits `sqlstate`."""
    return _BY_CLASS.get(sqlstate[:2], OperationalError)(f"[{sqlstate}] {message}")
