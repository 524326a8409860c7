"""What the checks for dependent rows find in real tables, and what they cost. Nothing is fitted.

python benchmarks/dependence.py FOLDER...    (each with a manifest.json)
"""

import json
import sys
import time
from pathlib import Path

from rownet import read_table
from rownet.data.examples import Examples
from rownet.evaluation.dependence import find_dependence
from rownet.features.targets import Targets

for folder in map(Path, sys.argv[1:]):
    for entry in json.loads((folder / "manifest.json").read_text()):
        names = entry["target"] if isinstance(entry["target"], list) else [entry["target"]]
        frame = read_table(folder / entry["file"]).drop_nulls(names)
        classify = entry["task"] in ("binary", "multiclass", "multilabel")
        data = Examples.of(frame.drop(names), Targets.of(frame[names], classify))
        began = time.process_time()
        found = "; ".join(each.evidence for each in find_dependence(data))
        cost = 1000 * (time.process_time() - began)
        print(f"{entry['name']:24}{len(data):7,} rows {cost:5.0f} ms  {found}")
