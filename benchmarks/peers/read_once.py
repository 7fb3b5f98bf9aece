"""This script reads one file with qosdx or pandas, and prints CPU time and peak memory as JSON.

benchmarks/characterization/reading_speed.py starts it by its path, in a new process for each read.
"""

import json
import resource
import sys
import time
from pathlib import Path

import pandas as pd

from qosdx.formats.series import read_series

reader, path = sys.argv[1], Path(sys.argv[2])
started = time.process_time()
table = pd.read_csv(path) if reader == "pandas" else read_series([path])
seconds = time.process_time() - started
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(
    json.dumps(
        {"seconds": seconds, "peak_mb": peak / (2**20 if sys.platform == "darwin" else 2**10)}
    )
)
