"""The watchdog process, which measures the tool and stops work near the limits."""
