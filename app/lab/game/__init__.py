"""The game in which the student is the manager, and names the cause of each hidden fault.

A round is one run of the game. `rounds` sets it up, `play` decides when it pauses for a question,
`probing` lets the student test a task, and `advice` has what is said after an answer.
"""
