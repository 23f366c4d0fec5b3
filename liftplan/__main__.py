"""`python -m liftplan`."""

from liftplan.cli import main

if __name__ == "__main__":
    main()
