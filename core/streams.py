"""Independent streams of random numbers, one for each source of randomness in a run.

A *source* is named by a few words or numbers, such as ("cost", "video") for the job costs of the
task `video`. Its stream depends only on that name and the run's seed. So one source's draws never
shift another's, and two managers meet the same faults and job costs under one seed.
"""

import hashlib

import numpy as np


def derive_seed(seed: int, *source: str | int) -> int:
    """Return a 128-bit seed for a named source, which is the same in every process.

    Args:
        seed: The run's seed.
        *source: The parts of the source's name.
    """
    name = repr((int(seed), *source)).encode()
    return int.from_bytes(hashlib.blake2b(name, digest_size=16).digest(), "little")


def stream(seed: int, *source: str | int) -> np.random.Generator:
    """Return a new random generator for a named source.

    Args:
        seed: The run's seed.
        *source: The parts of the source's name, such as "cost" and "video".
    """
    return np.random.Generator(np.random.PCG64(derive_seed(seed, *source)))
