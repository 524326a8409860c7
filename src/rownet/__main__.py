"""`python -m rownet` is the `rownet` command."""

from rownet.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
