"""Time a command, and print JSON as measure.py does: whole_process.py SECONDS_CAP COMMAND...

This stands between the benchmark and the command because a child's peak memory starts from its parent's.
"""

import json
import resource
import subprocess
import sys

cap, *command = sys.argv[1:]
try:
    status = subprocess.run(command, stdout=subprocess.DEVNULL, timeout=float(cap), check=False).returncode
except subprocess.TimeoutExpired:
    sys.exit(f"over {cap} s")
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps({"seconds": usage.ru_utime + usage.ru_stime, "peak": usage.ru_maxrss * 1024 / 1e6}))
sys.exit(status)
