"""Lets `python -m maihda` run the command line."""

from maihda.cli import main

if __name__ == "__main__":
    main()
