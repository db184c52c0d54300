"""Holds the register estimates of cuda-lsp and ptxlint against ptxas, and looks for findings that only ptxlint has."""

import argparse
import json
import os
import statistics
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

PROGRAM = str(Path(__file__).resolve().parents[1] / "target/release/cuda-lsp")


def output(*command: object) -> Any:
    return json.loads(subprocess.run([str(word) for word in command], capture_output=True, check=False).stdout)


RULES = {
    "PTX001": "local-memory",
    "PTX002": "spill",
    "PTX003": "fp64",
    "PTX004": "integer-division",
    "PTX005": "high-registers",
    "PTX006": "low-occupancy",
    "PTX007": "shared-pressure",
    "PTX008": "narrow-access",
    "PTX009": "no-launch-bounds",
    "PTX010": "not-inlined",
}


def is_refuted(rule: str, real: dict[str, Any]) -> bool:
    """Whether the figures from ptxas contradict a finding, by ptxlint's own thresholds."""
    refuted: dict[str, bool] = {
        "local-memory": real["stack"] == 0,
        "high-registers": real["registers"] <= 64,
        "low-occupancy": real["occupancy"] >= 0.25,
        "shared-pressure": real["occupancy"] >= 0.5 or real["limited_by"] != "shared memory",
    }
    return refuted.get(rule, False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds PTX files that the toolkit at hand accepts")
    parser.add_argument("--ptxlint", default="ptxlint")
    options = parser.parse_args()
    errors: dict[str, list[float]] = {"cuda-lsp": [], "ptxlint": []}
    verdicts: Counter[str] = Counter()
    files = sorted(options.folder.rglob("*.ptx"))
    compiled = ThreadPoolExecutor(os.cpu_count()).map(
        lambda file: output(PROGRAM, "check", file, "--format", "json"), files
    )
    for file, exact in zip(files, compiled, strict=True):
        guessed = output(PROGRAM, "check", file, "--format", "json", "--no-compile")
        verdicts["errors of ours"] += sum(found["severity"] == "error" for found in guessed["findings"])
        truth, ours = ({kernel["mangled"]: kernel for kernel in run["kernels"]} for run in (exact, guessed))
        starts = sorted(kernel["line"] for kernel in truth.values())
        alone, assisted = (
            output(options.ptxlint, "--json", *mode, file)["files"][0]["kernels"] for mode in ([], ["--ptxas"])
        )
        with_ptxas = {kernel["name"]: kernel["findings"] for kernel in assisted}
        for kernel in alone:
            if not (real := truth.get(kernel["name"])) or real["source"] != "ptxas":
                verdicts["kernels that ptxas did not build"] += 1
                continue
            estimates = {
                "cuda-lsp": ours.get(kernel["name"], {}).get("registers", 0),
                "ptxlint": kernel["regs_per_thread"],
            }
            for tool, estimate in estimates.items():
                errors[tool].append(abs(estimate - real["registers"]) / real["registers"])
            end = next((start for start in starts if start > real["line"]), 1 << 30)
            said = {found["rule"] for found in exact["findings"] if real["line"] <= found["line"] < end}
            for rule in {RULES[found["code"]] for found in kernel["findings"] + with_ptxas[kernel["name"]]}:
                verdict = "both" if rule in said else "ptxas refutes it" if is_refuted(rule, real) else "we miss it"
                verdicts[f"{rule}: {verdict}"] += 1
    print(f"{len(files)} files, {len(errors['ptxlint'])} kernels")
    for tool, values in errors.items():
        print(
            f"{tool}: median error {statistics.median(values):.1%}, 90th percentile {statistics.quantiles(values, n=10)[-1]:.1%}"
        )
    for verdict, count in sorted(verdicts.items()):
        print(f"{verdict}: {count}")


if __name__ == "__main__":
    main()
