"""The errors that the command line shows without a traceback."""


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause."""


class JobFailed(Exception):
    """The job stopped for a cause outside the program. What it committed is kept."""
