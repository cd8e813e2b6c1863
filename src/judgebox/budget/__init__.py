"""The cooperative budget of a trusted tool. It needs the standard library alone, and no C.

tool/        in the tool's process: asks for steps, forwards their output, interrupts queries
watchdog/    a separate process, which the tool's GIL cannot block: measures and stops work

The watchdog holds the `Account`, since it may have to print the answer for a tool that cannot.
"""
