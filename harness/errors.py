"""The ways in which a measurement stops on purpose."""


class RefuteError(Exception):
    """A problem that the user can fix. The message says how, so no traceback is shown."""


class OutOfTime(RefuteError):
    """A job that had a deadline was given up."""


class NotApplicable(Exception):
    """A precondition of a claim is unmet. The message is the reason."""
