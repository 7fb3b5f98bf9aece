"""The part of the kernel that runs chains: the nodes that have stages, and the links between them.

`turns` is the main loop, and `agenda` tells it which node, timer or link acts next. `graphs` and
`periodic` hold the rules of the two kinds of chain. `sources` has their timers, `messages` their
network, and `freshness` the age of a periodic chain's output. The records are in `traffic`, and in
`qosdx.sim.engine.kernel.chain_records`.
"""
