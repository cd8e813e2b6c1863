"""The cooperative budget of a trusted tool. It needs the standard library alone, and no C.

    tool          `Budget`: asks for steps, passes their output on, interrupts its queries
      watchdog    a Python process of its own, so no GIL can hold it up; measures and decides
        step      the subreaper of its own descendants

The watchdog keeps the answer and the stops, since it may have to speak for a tool that cannot.
"""
