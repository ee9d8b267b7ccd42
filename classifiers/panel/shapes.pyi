import numpy as np
from numpy.typing import NDArray

COUNTS: tuple[str, ...]
LINE_SHAPE: tuple[str, ...]
DECAYS: tuple[float, ...]

def counts(text: str) -> tuple[int, ...]: ...
def line_shapes(lines: list[str]) -> NDArray[np.float64]: ...
def in_context(rows: NDArray[np.float64], shared: int) -> NDArray[np.float64]: ...
