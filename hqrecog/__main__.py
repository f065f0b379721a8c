"""`python -m hqrecog`."""

from hqrecog.cli import main

main()
