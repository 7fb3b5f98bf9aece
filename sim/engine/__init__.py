"""The job loop, and the nodes, tasks and tallies that it works on."""
