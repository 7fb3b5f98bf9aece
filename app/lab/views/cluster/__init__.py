"""The views of the cluster in one frame: a card for each node with its tasks, and the chains."""
