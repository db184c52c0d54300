"""Times a save to the edited kernel's figures, and `diff` of a one-kernel commit, each beside `nvcc -cubin`.

It works on a copy of the folder, and holds each early figure against that of the whole compile.
"""

import argparse
import json
import os
import random
import re
import resource
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from client import Client, Message, opening

FIGURES = ["registers", "spill_stores", "spill_loads", "stack", "shared"]
FEWEST_KERNELS = 3
DIFF_RUNS = 3
# It keeps so many values alive to the kernel's end, so that the figures change.
EDIT = """
struct Alive {{
  unsigned v[{0}];
  __device__ Alive() {{ for (int i = 0; i < {0}; i++) v[i] = clock(); }}
  __device__ ~Alive() {{ unsigned s = 0; for (int i = 0; i < {0}; i++) s += v[i] * clock(); if (s == {1}) __trap(); }}
}} alive;
"""
HEAVY = """
__global__ void heavy{0}(const float *a, const float *b, float *c, int n) {{
  __shared__ float left[16][128], right[16][128];
  float sum[8][8] = {{}};
  for (int k = 0; k < n; k += 16) {{
    for (int i = 0; i < 16; i++) left[i][threadIdx.x] = a[(k + i) * n + threadIdx.x] * {0};
    for (int i = 0; i < 16; i++) right[i][threadIdx.x] = b[(k + i) * n + threadIdx.x];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 16; i++)
      for (int y = 0; y < 8; y++)
        for (int x = 0; x < 8; x++) sum[y][x] += left[i][threadIdx.x / 16 * 8 + y] * right[i][threadIdx.x % 16 * 8 + x];
    __syncthreads();
  }}
  for (int y = 0; y < 8; y++)
    for (int x = 0; x < 8; x++) c[(threadIdx.x * 8 + y) * n + x] = sum[y][x];
}}
"""


@dataclass
class Cost:
    """In seconds."""

    wall: float
    processor: float

    def over(self, other: "Cost") -> "Cost":
        return Cost(self.wall / other.wall, self.processor / other.processor)


def cost_of(command: Sequence[object], folder: Path) -> Cost:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([str(word) for word in command], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def body_starts(text: str) -> list[int]:
    """The offset after each kernel's opening brace, outside comments and macros."""
    code = re.sub(r"//.*|/\*[\s\S]*?\*/|#(?:.*\\\n)*.*", lambda found: " " * len(found[0]), text)
    return [found.end() for found in re.finditer(r"__global__[^;{]*\{", code)]


def with_edits(text: str, edits: dict[int, str]) -> str:
    for start in sorted(edits, reverse=True):
        text = text[:start] + edits[start] + text[start:]
    return text


def figures(row: Message) -> tuple[object, ...]:
    return (row["name"], *(row[figure] for figure in FIGURES))


def named(rows: list[Message], standing: str) -> set[str]:
    return {row["name"] for row in rows if row["standing"] == standing}


@dataclass
class Bench:
    program: str
    toolkit: Path
    root: Path
    flags: list[str]
    chance: random.Random
    ratios: list[Cost] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def nvcc(self, file: Path) -> list[str]:
        return [str(self.toolkit / "bin/nvcc"), "-cubin", "-arch=sm_80", *self.flags, str(file), "-o", os.devnull]

    def edit(self) -> str:
        return EDIT.format(self.chance.randint(1, 6), self.chance.randint(1, 10**6))

    def save(self, client: Client, file: Path, text: str, known: set[str]) -> tuple[Cost, list[Message]]:
        """Gives the cost until there are new figures beyond the kernels that are `known`, and all rows at that time."""
        document = {"uri": file.as_uri(), "version": client.count}
        client.send("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]})
        client.diagnostics(file, lambda params: params.get("version") == document["version"])
        file.write_text(text, "latin-1")
        client.has_figures = False
        start, used = time.perf_counter(), client.cpu_seconds(with_children=True)
        client.send("textDocument/didSave", {"textDocument": document})
        rows: list[Message] = []
        while not client.has_figures and not named(rows, "early") - known:
            client.wait(lambda it: it.get("method") in ("textDocument/publishDiagnostics", "$/cuda-lsp/figures"))
            rows = client.request("cuda-lsp/kernels", {"uri": file.as_uri()})
        return Cost(time.perf_counter() - start, client.cpu_seconds(with_children=True) - used), rows

    def edit_each(self, client: Client, file: Path, text: str, starts: list[int]) -> Cost:
        """Edits one kernel after the other, and gives the cost of the first. Only the last whole compile is awaited."""
        edits: dict[int, str] = {}
        early: list[Message] = []
        costs = []
        for start in starts:
            edits[start] = self.edit()
            known = named(early, "early")
            cost, rows = self.save(client, file, with_edits(text, edits), known)
            fresh = [row for row in rows if row["name"] in named(rows, "early") - known]
            costs.append(cost)
            early += fresh
            self.counts["edits"] += 1
            self.counts["edits without early figures"] += not fresh
        client.wait_until(lambda: client.has_figures)
        whole = {figures(row) for row in client.request("cuda-lsp/kernels", {"uri": file.as_uri()})}
        for row in early + [row for row in rows if row["standing"] == "kept"]:
            self.counts[f"{row['standing']} instantiations"] += 1
            if figures(row) not in whole:
                self.counts[f"wrong {row['standing']} instantiations"] += 1
                print(f"  {file.name}: {figures(row)}, but {[it for it in whole if it[0] == row['name']]}", flush=True)
        return costs[0]

    def saves(self, file: Path, most_edits: int, most_seconds: float) -> Cost | None:
        """As a share of nvcc's cost. None if the file is of no use."""
        text = file.read_text("latin-1")
        try:
            peer = cost_of(self.nvcc(file), self.root)
        except subprocess.CalledProcessError:
            return None
        if peer.processor > most_seconds:
            return None
        entry = {"directory": str(self.root), "file": str(file), "arguments": self.nvcc(file)}
        (self.root / "compile_commands.json").write_text(json.dumps([entry]))
        capabilities = {"window": {"workDoneProgress": True}}
        client = Client([self.program], self.root, {"toolkit": str(self.toolkit)}, capabilities)
        client.write(opening(file))
        client.wait_until(lambda: client.has_ended_progress)
        lines = {row["line"] for row in client.request("cuda-lsp/kernels", {"uri": file.as_uri()})}
        by_line = {text.count("\n", 0, text.rfind("__global__", 0, at)) + 1: at for at in body_starts(text)}
        starts = [at for line, at in by_line.items() if lines & {line, line + 1, line + 2}]
        self.chance.shuffle(starts)
        cost = self.edit_each(client, file, text, starts[:most_edits]) if len(starts) >= FEWEST_KERNELS else None
        client.close()
        file.write_text(text, "latin-1")
        if not cost:
            return None
        ratio = cost.over(peer)
        print(f"  {file.name}: nvcc {peer.processor:.2f} s; {ratio.processor:.2f}, by the clock {ratio.wall:.2f}")
        print(f"    so far {dict(+self.counts)}", flush=True)
        return ratio

    def diff(self, file: Path) -> Cost | None:
        """As a multiple of one compile of the file, which is all that the commit reaches."""
        text = file.read_text("latin-1")
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.org"]
        if not (self.root / ".git").exists():
            for step in (["init"], ["add", "."], ["commit", "-m", "before"]):
                cost_of([*git, *step], self.root)
        file.write_text(with_edits(text, {self.chance.choice(body_starts(text)): self.edit()}), "latin-1")
        cost_of([*git, "commit", "-am", "one kernel"], self.root)
        options = ["--toolkit", str(self.toolkit), "--arch", "sm_80"]
        doctor = subprocess.run(
            [self.program, "doctor", str(file), *options, "--format", "json"], capture_output=True, check=False
        )
        own_flags = shlex.split(json.loads(doctor.stdout)["commands"][0]["command"])[1:-2]
        peers, diffs = [], []
        try:
            for _ in range(DIFF_RUNS):
                shutil.rmtree(os.environ["CUDA_LSP_CACHE_DIR"], ignore_errors=True)
                nvcc = self.toolkit / "bin/nvcc"
                peers.append(cost_of([nvcc, *own_flags, "-cubin", file, "-o", os.devnull], self.root))
                diffs.append(cost_of([self.program, "diff", "HEAD~1", *options, "-j", "1"], self.root))
        except subprocess.CalledProcessError as error:
            print(f"  {file.name}: {error.stderr.decode()[-200:]}")
            return None
        peer = median(peers)
        ratio = median(diffs).over(peer)
        print(f"  {file.name}: nvcc {peer.processor:.2f} s; {ratio.processor:.2f}", flush=True)
        return ratio


def median(costs: list[Cost]) -> Cost:
    return Cost(statistics.median(it.wall for it in costs), statistics.median(it.processor for it in costs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["heavy", "saves", "diff"], help="`heavy` makes its own file of 24 kernels")
    parser.add_argument("toolkit", type=Path)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--flags", default="", help="for nvcc, with paths from the folder; `diff` takes the build's")
    parser.add_argument("--only", default="**/*.cu", help="a pattern for the files")
    parser.add_argument("--files", type=int, default=20, help="so many are drawn from those with several kernels")
    parser.add_argument("--edits", type=int, default=24, help="at most so many kernels of a file are edited")
    parser.add_argument("--rounds", type=int, default=1, help="so often each file is taken")
    parser.add_argument("--most-seconds", type=float, default=60, help="a file that nvcc needs longer for is left out")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--program", default=str(Path(__file__).resolve().parents[1] / "target/release/cuda-lsp"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CUDA_LSP_CACHE_DIR"] = f"{scratch}/cache"
        root = Path(scratch).resolve() / "project"
        if arguments.part == "heavy":
            root.mkdir()
            (root / "heavy.cu").write_text("".join(HEAVY.format(number) for number in range(2, 26)))
        else:
            shutil.copytree(arguments.folder, root, ignore=shutil.ignore_patterns(".git"))
        chance = random.Random(arguments.seed)
        bench = Bench(arguments.program, arguments.toolkit.resolve(), root, shlex.split(arguments.flags), chance)
        files = [
            it
            for it in sorted(root.glob(arguments.only))
            if len(body_starts(it.read_text("latin-1"))) >= FEWEST_KERNELS
        ]
        chance.shuffle(files)
        files *= arguments.rounds
        while files and len(bench.ratios) < arguments.files:
            file = files.pop()
            ratio = (
                bench.diff(file)
                if arguments.part == "diff"
                else bench.saves(file, arguments.edits, arguments.most_seconds)
            )
            bench.ratios += [ratio] if ratio else []
    ratio = median(bench.ratios)
    print(
        f"Median of {len(bench.ratios)} files: {ratio.processor:.2f} in processor time, {ratio.wall:.2f} by the clock."
    )


if __name__ == "__main__":
    main()
