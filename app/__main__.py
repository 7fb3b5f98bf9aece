"""Lets `python -m qosdx` do the same as the command `qosdx`."""

from qosdx.cli import main

main()
