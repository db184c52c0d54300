"""Removes real guards one at a time. Where nvcc then fails, does cuda-lsp say so without compiling?"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

GUARD = re.compile(r"\s*#\s*(if|ifdef|ifndef|elif)\b.*(ARCH|CUDA\w*_VER|_AVAILABLE|_ENABLED|_SUPPORTED|_ACTIVATED)")
OTHER_VENDOR = re.compile(r"AMD|HIP|MUSA|RDNA|CDNA")
FOR_A_TARGET = re.compile(
    r"requires (\.target|PTX ISA)|not supported on \.target|is undefined|has no member|no instance of overloaded"
)
OF_CUDA = re.compile(r"__|cu[a-z]*[A-Z]|CU|atomic|nvcuda|wmma|cub$")
QUOTED = re.compile(r"[\"']([\w.:]+)[\"']")


@dataclass
class Trial:
    options: argparse.Namespace
    source: Path
    file: Path
    line: int
    taken: int

    def run(self) -> str:
        """Forces the guard to `taken` in a copy of the project."""
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(shutil.copytree(self.options.root, f"{scratch}/copy", copy_function=os.link))
            lines = (root / self.file).read_text().split("\n")
            lines[self.line] = f"#{'elif' if 'elif' in lines[self.line][:12] else 'if'} {self.taken}"
            (root / self.file).unlink()
            (root / self.file).write_text("\n".join(lines))
            failure = compile_errors(self.options, root, self.source)
            if not failure:
                return "builds"
            if not FOR_A_TARGET.search(failure) or names_own_code(failure):
                return "fails for another reason"
            before, after = (findings(self.options, top, self.source, self.file) for top in (self.options.root, root))
            new = {severity for severity, *_ in after - before}
            verdict = next((severity for severity in ("error", "warning", "info") if severity in new), "missed")
            print(verdict, f"{self.file}:{self.line + 1}", failure.split("\n")[0][-110:], flush=True)
            return verdict


def includes(options: argparse.Namespace, root: Path) -> list[str]:
    return [f"-I{root / folder}" for folder in options.include]


def compile_errors(options: argparse.Namespace, root: Path, source: Path) -> str:
    flags = [
        "-cubin",
        f"-arch={options.arch}",
        "-std=c++17",
        "--extended-lambda",
        "--expt-relaxed-constexpr",
        "-w",
        "-Xptxas=-O0",
    ]
    command = [options.nvcc, *flags, *includes(options, root), "-o", os.devnull, str(root / source)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    return "\n".join(line for line in run.stderr.splitlines() if "error" in line) if run.returncode else ""


def names_own_code(failure: str) -> bool:
    """Whether the front end misses only things that the project declares under another guard."""
    names = [name for name in QUOTED.findall(failure) if not OF_CUDA.match(name)]
    return "ptxas" not in failure and bool(names)


def findings(options: argparse.Namespace, root: Path, *files: Path) -> set[tuple[str, str, int]]:
    targets = ["--cuda", options.cuda, "--arch", options.arch, "--no-compile", "--format", "json"]
    command = [options.program, "check", *targets, *includes(options, root), *map(str, files)]
    found = json.loads(subprocess.run(command, capture_output=True, cwd=root, check=False).stdout)["findings"]
    return {
        (one["severity"], one["file"], one["line"]) for one in found if one["rule"].startswith(("api-", "arch-feature"))
    }


def trials(options: argparse.Namespace) -> Iterator[Trial]:
    for pair in options.pairs:
        source, _, header = pair.partition(":")
        assert not (errors := compile_errors(options, options.root, Path(source))), errors
        for number, line in enumerate((options.root / (header or source)).read_text().split("\n")):
            if GUARD.match(line) and not line.endswith("\\") and not (OTHER_VENDOR.search(line) and "CUDA" not in line):
                is_upper_bound = bool(re.search(r"ifndef|ARCH__\)? *<|if *\(?!", line))
                yield Trial(options, Path(source), Path(header or source), number, int(not is_upper_bound))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "root", type=lambda path: Path(path).resolve(), help="on the file system of the temporary folder"
    )
    parser.add_argument(
        "pairs", nargs="+", metavar="SOURCE[:HEADER]", help="a file to compile, and the one with the guards"
    )
    parser.add_argument("-I", dest="include", action="append", default=[])
    parser.add_argument("--program", default=str(Path(__file__).resolve().parents[1] / "target/release/cuda-lsp"))
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--cuda", required=True, help="the release of that nvcc")
    parser.add_argument("--arch", default="sm_75")
    options = parser.parse_args()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        print(dict(Counter(pool.map(Trial.run, trials(options)))))


if __name__ == "__main__":
    main()
