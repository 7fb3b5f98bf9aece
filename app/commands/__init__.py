"""The subcommands of `qosdx`, which only parse their flags, call the library, and print.

A command function's docstring is its help text, and the manual's reference is made from it. Each
command imports heavy packages only when it runs, so that `--help` is quick.
"""
