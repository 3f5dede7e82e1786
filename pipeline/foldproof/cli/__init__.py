"""The `foldproof` command. Each file defines one subcommand."""
