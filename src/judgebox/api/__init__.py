"""The Python interface, which `judgebox` exports."""
