"""A Gymnasium environment, in which an agent manages a cluster. Importing this registers it.

gymnasium.make("qosdx.gym:qosdx/Cluster-v0", scenario="classroom")
"""

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("qosdx.gym needs Gymnasium: pip install 'qosdx[gym]'") from error

from qosdx.gym.environment import ClusterEnv

__all__ = ["ClusterEnv"]

gymnasium.register("qosdx/Cluster-v0", entry_point="qosdx.gym:ClusterEnv")
