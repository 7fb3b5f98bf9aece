"""The lowest layer, which every other package may import.

It holds errors, durations, the types of scenario keys, random streams, safe writing of files,
locks, and the compiling of numeric loops with numba.
"""
