"""The `seq-nodes` command. Each verb is a module with `configure(parser)` and `run(arguments)`."""
