"""Random operands of the 2:4 dot, with the dense matrix that they stand for."""

import numpy as np
from checks import assert_close, draw, tolerance, widen

from sparse_gpu.elements import element_of

NIBBLES = np.array([0x4, 0x8, 0x9, 0xC, 0xD, 0xE])


class TwoFour:
    """The nibbles that pad the last word of each row are garbage."""

    def __init__(self, m, n, k, element="f16", nibbles=None):
        rng = np.random.default_rng([m, n, k])
        groups, words = k // 4, -(-k // 16)
        if nibbles is None:
            nibbles = rng.choice(NIBBLES, (m, groups))
        self.element, self.case = element, f"{element}, M {m}, N {n}, K {k}"
        self.values, self.b = draw(rng, (m, k // 2), element), draw(rng, (k, n), element)

        padded = rng.integers(0, 16, (m, 4 * words))
        padded[:, :groups] = nibbles
        self.metadata = (padded.reshape(m, words, 4) @ 16 ** np.arange(4)).astype(np.int16)

        kept = np.stack([nibbles & 3, nibbles >> 2], axis=2) + 4 * np.arange(groups)[:, None]
        self.dense = np.zeros((m, k))
        np.put_along_axis(self.dense, kept.reshape(m, k // 2), widen(self.values), axis=1)

    def verify(self, result, detail=""):
        b, limit = widen(self.b), tolerance(self.element, element_of(result.dtype))
        assert_close(
            result, self.dense @ b, abs(self.dense) @ abs(b), limit, f"{self.case} {detail}"
        )
