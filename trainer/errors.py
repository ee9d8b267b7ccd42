"""How a run ends early without being anyone's mistake."""


class RunStopped(Exception):
    """Training ended before its schedule did. The run's checkpoints are intact."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, status)
        self.message = message
        self.status = status
