"""`python -m visctrl` is the `visctrl` command."""

from visctrl.cli import main

if __name__ == "__main__":
    main()
