"""A Gymnasium environment, in which a reinforcement-learning agent manages a cluster.

Importing this package registers `ClusterEnv` under the name `qosdx/Cluster-v0`. So
`gymnasium.make("qosdx.gym:qosdx/Cluster-v0", scenario="classroom")` needs no import of its own.
The package needs Gymnasium, which `pip install "qosdx[gym]"` installs.
"""

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("qosdx.gym needs Gymnasium: pip install 'qosdx[gym]'") from error

from qosdx.gym.environment import ClusterEnv

__all__ = ["ClusterEnv"]

gymnasium.register("qosdx/Cluster-v0", entry_point="qosdx.gym:ClusterEnv")
