"""`python -m judgebox`."""

from judgebox.cli import main

main()
