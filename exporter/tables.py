"""The one file of tables that all the graphs of a bundle share."""

from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

ALIGNMENT = 64


class Tables:
    """Arrays laid end to end, each distinct one once."""

    def __init__(self) -> None:
        self.content = bytearray()
        self._offsets: dict[bytes, int] = {}

    def add(self, array: NDArray[Any]) -> int:
        data = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
        key = sha256(data).digest()
        if key not in self._offsets:
            self.content += bytes(-len(self.content) % ALIGNMENT)
            self._offsets[key] = len(self.content)
            self.content += data
        return self._offsets[key]
