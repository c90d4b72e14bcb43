"""The kinds of file, known by their names' endings and confirmed by their first bytes."""

import re
from dataclasses import dataclass
from pathlib import Path

from maihda.errors import MaihdaError


@dataclass(frozen=True)
class Kind:
    name: str
    suffixes: tuple[str, ...] = ()
    start: bytes | None = None  # a pattern
    remedy: str | None = None  # for a kind that cannot be read


TEXT = Kind("text", (".csv", ".tsv", ".tab", ".txt", ".dat", ".psv"))
GZIP = Kind("gzipped data", (".gz",), rb"\x1f\x8b")
OLD_WORKBOOK = Kind("an Excel 97 workbook", (".xls",), rb"\xd0\xcf\x11\xe0")
WORKBOOK = Kind("a workbook or a zip archive", (".xlsx", ".xlsm", ".xlsb", ".ods"), rb"PK\x03\x04")
STATA = Kind("Stata data", (".dta",), rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01")
SPSS = Kind("SPSS data", (".sav", ".zsav"), rb"\$FL[23]")
SPSS_PORTABLE = Kind("portable SPSS data", (".por",), rb".{40}ASCII SPSS PORT FILE")
SAS = Kind("SAS data", (".sas7bdat",), rb"\x00{12}\xc2\xea\x81\x60")
SAS_TRANSPORT = Kind("SAS transport data", (".xpt", ".xport", ".ssp"), rb"HEADER RECORD\*{7}LIB")
PARQUET = Kind("Parquet data", (".parquet", ".pq"), rb"PAR1[^\t -~]")
ARROW = Kind("Arrow data", (".arrow", ".feather", ".ipc"), rb"ARROW1")
ARROW_STREAM = Kind("an Arrow stream", (".arrows", ".arrow", ".ipc"), rb"\xff\xff\xff\xff")
_UNLOCK = "Open it with the password and save a copy without one."
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_KINDS = (
    *(TEXT, GZIP, OLD_WORKBOOK, WORKBOOK, STATA, SPSS, SPSS_PORTABLE, SAS, SAS_TRANSPORT, PARQUET, ARROW, ARROW_STREAM),
    Kind("password-protected data", (), rb".{8}ENCRYPTEDSAV|PARE.{0,60}[\x00-\x08]", _UNLOCK),
    Kind("a SAS CPORT library", (), rb"\*\*COMPRESSED\*\*", "Convert it with PROC CIMPORT to .sas7bdat."),
    Kind("Feather data of version 1", (), rb"FEA1.{0,60}[\x00-\x08]", "Save it again as Feather 2 or Parquet."),
    Kind(
        "a web page or XML",
        (),
        rb"(?i:(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|table|\?xml))",
        "If it is a failed download, fetch it again. If it shows the table, save that as .xlsx or .csv.",
    ),
)


def kind_of_content(content: bytes) -> Kind | None:
    return next((kind for kind in _KINDS if kind.start and re.match(kind.start, content[:200], re.DOTALL)), None)


def kind_of(path: Path) -> Kind:
    """A file whose name and content disagree is refused, since it may not be the one that was meant."""
    with path.open("rb") as file:
        start = file.read(200)
    suffix, found = path.suffix.lower(), kind_of_content(start)
    named = next((kind for kind in _KINDS if suffix in kind.suffixes), None)
    if found is OLD_WORKBOOK and _ENCRYPTED in path.read_bytes():  # a locked .xlsx is wrapped in the old format
        raise locked(path)
    if found and found.remedy:
        raise MaihdaError(f"{path.name} holds {found.name}, which cannot be read. {found.remedy}")
    if not suffix or (found and suffix in found.suffixes):
        return found or TEXT
    if suffix in (".zip", ".7z", ".bz2", ".xz", ".zst", ".rar"):
        raise MaihdaError(f"{path.name} is an archive. Unpack it, and name the data file in it.")
    if named is None and found and found not in (GZIP, WORKBOOK, OLD_WORKBOOK):  # these three wrap other things too
        return found
    if named is None:
        raise MaihdaError(
            f"{path.name} is of a type that cannot be read. "
            "Save it as .csv, .xlsx, .dta, .sav, .sas7bdat, .xpt, .parquet or .arrow."
        )
    if (
        found is None
        and named is not TEXT
        and re.fullmatch(rb"[^\x00-\x08]*[,;\t][^\x00-\x08]*|\xff\xfe.*", start, re.DOTALL)
    ):
        found = TEXT
    if found:
        raise MaihdaError(
            f"{path.name} holds {found.name}, though its name ends in {suffix}. "
            f"Rename it to end in {found.suffixes[0]}."
        )
    return named


def locked(path: Path) -> MaihdaError:
    return MaihdaError(f"{path.name} is password-protected. {_UNLOCK}")


def damaged(path: Path, cause: object) -> MaihdaError:
    detail = str(cause).partition("\n")[0]
    return MaihdaError(
        f"{path.name} is cut off, damaged or not a {path.suffix} file ({detail}). Save or download it again."
    )
