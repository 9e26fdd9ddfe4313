"""`python -m visctrl` is the `visctrl` command."""

from visctrl.cli import main

main()
