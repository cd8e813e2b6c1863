"""Make a language's container image, or judge through one."""

COMMANDS = ("render", "build", "run")
