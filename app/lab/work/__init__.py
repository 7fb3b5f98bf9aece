"""The lab's long jobs, which run in worker processes so that the pages stay responsive.

`jobs` has the functions that the workers run, and `background` hands them over. `lessons` puts
them together to train a diagnoser, to try it on many seeds, and to score a round of the game.
"""
