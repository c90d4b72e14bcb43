"""Read a file with the library alone, and print JSON as measure.py does: bare_read.py FILE RUNS [COLUMN...]."""

import json
import sys
import time
from functools import partial
from pathlib import Path

import polars as pl

path, runs, *columns = sys.argv[1:]
suffix = Path(path).suffix
if name := {".dta": "read_dta", ".sav": "read_sav", ".xpt": "read_xport"}.get(suffix):
    import pyreadstat

    read = partial(getattr(pyreadstat, name), usecols=columns or None, output_format="polars")
else:
    read = {".csv": pl.read_csv, ".parquet": pl.read_parquet, ".arrow": pl.read_ipc, ".xlsx": pl.read_excel}[suffix]
for _ in range(int(runs)):
    start = time.process_time()
    read(path)
    print(json.dumps({"seconds": time.process_time() - start}))
