"""Runs the nodes that have stages, with the chains and the links between them.

`turns` is the main loop. `graphs` and `periodic` hold the rules of the two kinds of chain.
"""
