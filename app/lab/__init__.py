"""The lab, a page in the browser on which a student breaks a simulated cluster and mends it.

`server` serves the page, and keeps a `Session` for each browser tab. A session holds the tab's
present run as a `Recording`, which advances a `Simulation` by one monitor period, or step, at a
time. After each step it keeps a `Frame`, which is the state of the cluster at that moment.

`views` draws a session with NiceGUI. `game` has the rules of the game in which the student is the
manager, and `work` runs long jobs, such as training a diagnoser, in worker processes.
"""
