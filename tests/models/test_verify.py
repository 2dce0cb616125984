"""`verify` calls no copy of a text detector equal in which one filter was zeroed."""

import subprocess
import sys
from pathlib import Path

from corpus import for_each_case
from models import PASSFORGE


@for_each_case(lambda case: case.name in ("text_detector", "ppocrv3_det"))
def test_zeroed_filters_are_noticed(case):
    subprocess.run([sys.executable, Path(__file__).with_name("zeroed_filters.py"), PASSFORGE, case.graph], check=True)
