"""Where `maihda` and `python -m maihda` start."""

import sys


def main() -> None:
    try:
        from maihda import cli

        cli.main()
    except KeyboardInterrupt:  # even during the imports
        sys.exit(130)


if __name__ == "__main__":
    main()
