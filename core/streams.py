"""One random stream for each source, so that no source's draws depend on another's."""

import hashlib

import numpy as np


def derive_seed(seed: int, *source: str | int) -> int:
    """Return a 128-bit seed for a named source. It is the same in every process."""
    name = repr((int(seed), *source)).encode()
    return int.from_bytes(hashlib.blake2b(name, digest_size=16).digest(), "little")


def stream(seed: int, *source: str | int) -> np.random.Generator:
    """Return the random numbers of a named source, such as ("cost", "video"), under a seed."""
    return np.random.Generator(np.random.PCG64(derive_seed(seed, *source)))
