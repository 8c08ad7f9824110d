"""Which rows of several logs are the same event."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def repeated_rows(rows: pd.DataFrame, source: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Mark the rows that an earlier source has too. Equal rows within one source are copies, and match one for one."""
    content = rows.groupby(list(rows.columns), sort=False, dropna=False).ngroup().to_numpy()
    copy = pd.Series(content).groupby([content, source]).cumcount().to_numpy()
    return pd.DataFrame({"content": content, "copy": copy}).duplicated().to_numpy()
