"""The `foldproof` command, with one module for each subcommand.

Such a module has `HELP` (its line in the list of commands), `add_arguments(parser)` and
`run(options)`. Its docstring is written for users: `--help` and the manual show it.
"""
