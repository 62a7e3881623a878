"""Run the command line as `python -m armsight`."""

from armsight.cli import main

main()
