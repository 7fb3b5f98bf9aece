"""The parts of one run, and how they are connected.

`layout` places a scenario's tasks on its nodes, `fault_plan` draws its faults, and `run` connects
the simulated cluster to the manager. While the run goes on, `log` and `recorder` keep what happens,
`labels` works out the true cause of each alarm, and `ledger` accounts for the lost utility.
"""
