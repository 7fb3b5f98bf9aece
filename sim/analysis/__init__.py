"""Schedulability analysis: whether periodic tasks meet their deadlines, without simulating.

`choice` picks a test from `one_core` or `many_cores` for a node. `holistic` bounds the responses of
the stages of chains. `qosdx.check` is built on these.
"""
