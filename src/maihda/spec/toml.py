"""Reading a user's TOML file: an analysis file or a study's design."""

import tomllib
from pathlib import Path
from typing import Any

from maihda.errors import MaihdaError


def read_toml(path: Path, keyword: str) -> dict[str, Any]:
    """The contents of the file that `keyword` names."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise MaihdaError(
            f"Cannot read {path}: {error.strerror}. Check its name and folder.", keyword=keyword
        ) from None
    except UnicodeDecodeError:
        raise MaihdaError(
            f"{path.name} is not UTF-8 text. Save it again with the encoding UTF-8.", keyword=keyword
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise MaihdaError(
            f"{path.name} is not valid TOML: {error}. Give each key once, put text in straight quotes, and write "
            "folders with /.",
            keyword=keyword,
        ) from None
