"""The two ways in which a measurement stops on purpose."""


class RefuteError(Exception):
    """A problem that the user can fix. The message says how, so no traceback is shown."""


class NotApplicable(Exception):
    """A precondition of a claim is unmet. The message is the reason."""
