"""The manager's model of the cluster: what would it earn with these places and levels?

A `Draft` is an allocation that can be tried out. Its value is the utility of its levels, less the
expected loss from missed deadlines. All modules but `draft` run compiled, over `tables`.
"""
