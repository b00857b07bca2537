"""The random numbers behind one dropout, which plain torch and the kernels both take."""

from typing import NamedTuple

import numpy as np


class Draw(NamedTuple):
    """Random 16-bit words are five times cheaper than Bernoulli draws, and round the rate to 1/65536."""

    words: np.ndarray  # (replicates, elements)
    dropped: np.ndarray  # for each replicate, the least word that keeps its element
    scale: np.ndarray  # for each replicate, the factor of the kept ones
