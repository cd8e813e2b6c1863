"""Run untrusted code under exact limits, and judge it."""

# Each name is a module here, in the order of the help. Its docstring is its help. It has either
# `add_arguments(parser)` and `main(args)`, which returns the exit status, or its own `COMMANDS`.
COMMANDS = (
    "judge",
    "verify",
    "batch",
    "serve",
    "worker",
    "run",
    "budget",
    "image",
    "languages",
    "doctor",
    "delegate",
)
