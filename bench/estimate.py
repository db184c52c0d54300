"""Holds the register estimates of cuda-lsp and ptxlint against ptxas, and looks for findings that only ptxlint has."""

import argparse
import json
import statistics
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

PROGRAM = str(Path(__file__).resolve().parents[1] / "target/release/cuda-lsp")


def output(*command: object) -> Any:
    return json.loads(subprocess.run([str(word) for word in command], capture_output=True, check=False).stdout)
