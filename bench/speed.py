"""Times cuda-lsp beside clangd, nvcc, ptxas and cuobjdump, and prints the table of docs/figures.md."""

import argparse
import itertools
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from client import Client, Message, opening, place

PROGRAM = os.environ.get("CUDA_LSP", str(Path(__file__).resolve().parents[1] / "target/release/cuda-lsp"))
MATRIX = ["--cuda", "11.0..13.5", "--arch", "75,80,86,89,90,90a,100,120"]
ONE_CELL = ["--cuda", "12.9", "--arch", "80"]
IDLE_SECONDS = 20
SEED = 18
TYPED_STATEMENTS = 20
CUTLASS_EXAMPLES = [
    "14_ampere_tf32_tensorop_gemm",
    "16_ampere_tensorop_conv2dfprop",
    "22_quaternion_conv",
    "23_ampere_gemm_operand_reduction_fusion",
]


def seconds(*command: object, runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run = subprocess.run(
            [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
        )
        times.append(time.perf_counter() - start)
        assert run.returncode == 0 or (command[0] == PROGRAM and run.returncode == 1), run
    return statistics.median(times)


def row(work: str, ours: float, peer: str, theirs: float, unit: str = "s") -> None:
    def shown(value: float) -> str:
        return f"{value * 1000:.3g} ms" if unit == "s" and value < 1 else f"{value:.4g} {unit}"

    ratio = f"1/{theirs / ours:.{int(theirs < 20 * ours)}f}" if theirs > 5 * ours else f"{ours / theirs:.2f}"
    print(f"| {work} | {shown(ours)} | {peer} | {shown(theirs)} | {ratio} |", flush=True)


def assert_clean(diagnostics: list[Message]) -> None:
    """A peer that gives up on a file is quick for the wrong reason."""
    errors = [found for found in diagnostics if found["severity"] == 1 and found["source"] == "clang"]
    assert not errors, errors


def statements(file: Path) -> list[tuple[int, str]]:
    """Some of a file's short statements that follow another, drawn at random, each with its line."""
    lines = file.read_text().splitlines()
    found = []
    for number, (above, line) in enumerate(itertools.pairwise(lines), start=1):
        if above.rstrip().endswith(";") and re.fullmatch(r"\s+\w.{8,58};", line) and re.search(r"[=(]", line):
            found.append((number, line.strip()))
    return random.Random(SEED).sample(found, min(len(found), TYPED_STATEMENTS))


@dataclass
class Bench:
    """Works on a copy of ggml, with a compilation database that clangd and cuda-lsp both read."""

    root: Path
    toolkit: Path
    clangd: str
    library: Path
    cutlass: Path

    @property
    def cuda(self) -> Path:
        return self.root / "src/ggml-cuda"

    @property
    def flags(self) -> list[str]:
        return ["-std=c++17", f"-I{self.root}/include", f"-I{self.root}/src"]

    def files(self) -> list[Path]:
        return sorted(self.cuda.glob("*.cu"))[:20]

    def nvcc(self, file: Path, *options: object) -> float:
        return seconds(self.toolkit / "bin/nvcc", "-arch=sm_80", "--extended-lambda", *self.flags, *options, file)

    def servers(self, root: Path, flags: list[str], files: list[Path]) -> list[Callable[[], Client]]:
        clang = [
            "clang++",
            "-x",
            "cuda",
            f"--cuda-path={self.toolkit}",
            f"-isystem{self.toolkit}/include",
            "--cuda-gpu-arch=sm_80",
        ]
        # Without a version that it knows, clang declares no way to launch a kernel.
        clang += ["-nocudalib", "-Wno-unknown-cuda-version", "-Xclang", "-target-sdk-version=12.5", *flags]
        entries = [{"directory": str(root), "file": str(file), "arguments": [*clang, str(file)]} for file in files]
        (root / "compile_commands.json").write_text(json.dumps(entries))
        options = {"cuda": MATRIX[1], "arch": MATRIX[3], "compile": False}
        return [
            lambda: Client([PROGRAM], root, options),
            lambda: Client([self.clangd, "--background-index=false"], root),
        ]

    def ggml_servers(self) -> list[Callable[[], Client]]:
        return self.servers(self.root, self.flags, list(self.cuda.glob("*.cu")))

    def first_diagnostics(self, client: Client) -> float:
        diagnostics = client.open(self.cuda / "norm.cu")
        taken = time.perf_counter() - client.started
        assert_clean(diagnostics)
        client.close()
        return taken

    def editing(self) -> None:
        """The two servers take turns, so that a slow moment of the machine meets both."""
        large, servers = self.cuda / "ggml-cuda.cu", self.ggml_servers()
        starts = [[self.first_diagnostics(start()) for start in servers] for _ in range(15)]
        ours, theirs = (statistics.median(turn[side] for turn in starts) for side in (0, 1))
        row("Start to first diagnostics, `norm.cu`", ours, "clangd", theirs)
        peaks = []
        for start in servers:
            client = start()
            client.open(large)
            client.type_line(large, 3000, "sum = 0;")
            for file in [file for file in self.files() if file != large][:19]:
                client.open(file)
            peaks.append(client.peak_mib())
            client.close()
        (self.root / "compile_commands.json").unlink()
        row("Peak memory, 20 files open", peaks[0], "clangd", peaks[1], "MiB")

    def keystrokes(self, servers: list[Callable[[], Client]], file: Path, name: str) -> None:
        """Types copies of the file's own statements, letter by letter. The servers take turns for each."""
        clients = [start() for start in servers]
        for client in clients:
            assert_clean(client.open(file))
        turns = [[client.type_line(file, *typed) for client in clients] for typed in statements(file)]
        ours, theirs = ([taken for turn in turns for taken in turn[side]] for side in (0, 1))
        for client in clients:
            client.close()
        work = f"Keystroke to diagnostics, {name}, {len(ours)} keys"
        row(f"{work}, median", statistics.median(ours), "clangd", statistics.median(theirs))
        ours_at_worst, theirs_at_worst = (statistics.quantiles(times, n=20)[-1] for times in (ours, theirs))
        row(f"{work}, 95th percentile", ours_at_worst, "clangd", theirs_at_worst)

    def typing(self) -> None:
        large = self.cuda / "ggml-cuda.cu"
        self.keystrokes(self.ggml_servers(), large, f"{len(large.read_text().splitlines()):,} lines")
        (self.root / "compile_commands.json").unlink()

    def typing_in_cutlass(self) -> None:
        root = self.root.parent / "cutlass"
        shared = ["include", "tools/util/include", "examples/common"]
        for folder in [*shared, *(f"examples/{name}" for name in CUTLASS_EXAMPLES)]:
            shutil.copytree(self.cutlass / folder, root / folder)
        flags = ["-std=c++17", *(f"-I{root}/{folder}" for folder in shared)]
        for name in CUTLASS_EXAMPLES:
            example = min(root.glob(f"examples/{name}/*.cu"))
            # Only nvcc defines these macros, and the example must be free of errors for both servers.
            text = example.read_text().replace("__CUDACC_VER_MAJOR__", "CUDART_VERSION / 1000")
            example.write_text(text.replace("__CUDACC_VER_MINOR__", "CUDART_VERSION % 1000 / 10"))
            self.keystrokes(self.servers(root, flags, [example]), example, f"CUTLASS's `{name}`")

    def names(self) -> None:
        """Each question follows a keystroke, as it does for someone who types. Both servers must find the answer."""
        small, large = self.cuda / "norm.cu", self.cuda / "ggml-cuda.cu"
        questions = [
            ("Completion of a built-in", small, "completion", "threadIdx.x", "threadIdx"),
            ("Completion of an API name", large, "completion", "cudaStreamSynchronize(", "cudaStreamSynchronize"),
            ("Definition of a launch's kernel", small, "definition", "group_norm_f32<1024><<<", "norm.cu"),
            ("Definition of an API name", large, "definition", "cudaStreamSynchronize(", "cuda_runtime_api.h"),
        ]
        os.environ["CUDA_PATH"] = str(self.toolkit)
        clients = [start() for start in self.ggml_servers()]
        for client in clients:
            assert_clean(client.open(small) + client.open(large))
        for work, file, method, code, wanted in questions:
            lines = file.read_text().splitlines()
            line = next(number for number, text in enumerate(lines) if code in text)
            at = place(line, lines[line].index(code) + min(len(code) - 4, 12))
            turns = [[client.ask_after_typing(method, file, at, wanted) for client in clients] for _ in range(31)]
            ours, theirs = (statistics.median(turn[side] for turn in turns) for side in (0, 1))
            row(f"{work}, {len(lines):,} lines", ours, "clangd", theirs)
        for client in clients:
            client.close()
        (self.root / "compile_commands.json").unlink()

    def checking(self) -> None:
        def check(*arguments: object) -> float:
            return seconds(PROGRAM, "check", "--no-compile", *arguments, runs=9)

        files = self.files()[:8]
        nvcc = sum(self.nvcc(file, "-cubin", "-o", os.devnull) for file in files)
        row("`check --no-compile`, whole matrix, 8 files", check(*files, *MATRIX), "nvcc, one cell", nvcc)
        whole = check(self.cuda, *MATRIX)
        row("The same, all of ggml-cuda", whole, "our own, one cell", check(self.cuda, *ONE_CELL))
        copies = [shutil.copytree(self.cuda, self.root / f"src/copy{number}") for number in range(10)]
        row("10 times the files", check(*copies, *MATRIX), "our own", whole)
        for copy in copies:
            shutil.rmtree(copy)
        text, long = (self.cuda / "ggml-cuda.cu").read_text(), self.cuda / "long.cu"
        long.write_text(text * 10)
        row("A file 10 times longer", check(long, *MATRIX), "our own", check(self.cuda / "ggml-cuda.cu", *MATRIX))
        long.unlink()
        row(
            "`api cudaMallocAsync`",
            seconds(PROGRAM, "api", "cudaMallocAsync", runs=51),
            "`nvcc --version`",
            seconds(self.toolkit / "bin/nvcc", "--version", runs=51),
        )

    def saving(self) -> None:
        file = self.cuda / "softmax.cu"
        text = file.read_text() + Path(__file__).parents[1].joinpath("examples/blur.cu").read_text()
        file.write_text(text)
        client = Client([PROGRAM], self.root, {"toolkit": str(self.toolkit), "arch": "sm_80"})
        document = {"textDocument": {"uri": file.as_uri()}}

        def until(start: float, part: str) -> float:
            client.diagnostics(file, lambda params: part in str(params))
            return time.perf_counter() - start

        def save(count: int) -> float:
            """Each save halves or doubles the registers, so that its diagnostics can be told from the last."""
            blocks = 1 + count % 2
            file.write_text(text.replace("(1024, 1)", f"(1024, {blocks})") + "\n" * count)
            start = time.perf_counter()
            client.send("textDocument/didSave", document)
            taken = until(start, f"held to {64 // blocks} registers")
            until(start, "spills here")
            return taken

        def hover() -> float:
            line = text[: text.index("cudaMallocAsync")].count("\n")
            column = text.splitlines()[line].index("cudaMallocAsync")
            start = time.perf_counter()
            assert client.request("textDocument/hover", {**document, "position": {"line": line, "character": column}})
            return time.perf_counter() - start

        def reopen() -> float:
            # The whole file's compile follows the early figures, and must have reached the cache.
            time.sleep(2)
            client.send("textDocument/didClose", document)
            client.diagnostics(file, lambda params: not params["diagnostics"])
            start = time.perf_counter()
            is_there = "held to" in str(client.open(file))
            taken = time.perf_counter() - start if is_there else until(start, "held to")
            # Nobody saves the moment that a file has opened.
            time.sleep(1)
            return taken

        client.open(file)
        until(0, "spills here")
        at_rest = statistics.median(hover() for _ in range(51))
        pairs = [(save(count), self.nvcc(file, "-cubin", "-o", os.devnull), reopen()) for count in range(1, 4)]
        changed, nvcc, unchanged = (statistics.median(column) for column in zip(*pairs, strict=True))
        time.sleep(1)
        busy = client.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        idle = client.cpu_seconds() - busy
        file.write_text(text + "\n" * 10)
        client.send("textDocument/didSave", document)
        time.sleep(nvcc / 4)
        compiling = statistics.median(hover() for _ in range(51))
        client.close()
        row("Save to spill diagnostics", changed, "`nvcc -cubin`", nvcc)
        row("The same, opening it again unchanged", unchanged, "`nvcc -cubin`", nvcc)
        row("Hover while the compiler runs", compiling, "our own, at rest", at_rest)
        print(f"| Processor time in {IDLE_SECONDS} idle seconds | {idle * 1000:.0f} ms | | | |")

    def large_ptx(self) -> None:
        ptx = self.root / "large.ptx"
        self.nvcc(self.cuda / "template-instances/mmq-instance-q2_k.cu", "-ptx", "-lineinfo", "-o", ptx)
        line = next(number for number, text in enumerate(ptx.read_text().splitlines()) if text.startswith("\tadd."))
        hover = {"textDocument": {"uri": ptx.as_uri()}, "position": {"line": line, "character": 2}}
        # Before the clock starts, since Python's time to encode so large a message is not the server's.
        message = opening(ptx)

        def open_and_hover() -> tuple[float, float]:
            client = Client([PROGRAM], self.root, {"cuda": "12.9", "compile": False})
            client.write(message)
            client.diagnostics(ptx)
            assert client.request("textDocument/hover", hover)
            figures = time.perf_counter() - client.started, client.peak_mib()
            client.close()
            return figures

        times, peaks = zip(*(open_and_hover() for _ in range(9)), strict=True)
        size = ptx.stat().st_size / 2**20
        ptxas = seconds(self.toolkit / "bin/ptxas", "-arch=sm_80", ptx, "-o", os.devnull, runs=3)
        row(f"Open {size:.0f} MiB of PTX, and hover", statistics.median(times), "ptxas", ptxas)
        row("Peak memory for that", max(peaks), "the file", size, "MiB")

    def scanning(self) -> None:
        ours, size = seconds(PROGRAM, "scan", self.library, runs=5), self.library.stat().st_size / 2**20
        theirs = sum(seconds("cuobjdump", option, self.library) for option in ("-lelf", "-lptx"))
        row(f"`scan` a library of {size:.0f} MiB", ours, "`cuobjdump -lelf`, `-lptx`", theirs)


def main() -> None:
    parts = ["editing", "typing", "typing_in_cutlass", "names", "checking", "saving", "large_ptx", "scanning"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ggml", type=Path, help="the ggml folder of llama.cpp")
    parser.add_argument("toolkit", type=Path, help="a toolkit that clangd can read, with cuBLAS's headers")
    parser.add_argument("library", type=Path, nargs="?", help="for `scanning`: a CUDA library of 100 MB or more")
    parser.add_argument("--cutlass", type=Path, help="for `typing_in_cutlass`: CUTLASS, with its examples")
    parser.add_argument("--clangd", default="clangd")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    print("| Work | cuda-lsp | Peer | Peer's figure | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CUDA_LSP_CACHE_DIR"] = f"{scratch}/cache"
        root = Path(shutil.copytree(arguments.ggml, f"{scratch}/ggml"))
        bench = Bench(root, arguments.toolkit.resolve(), arguments.clangd, arguments.library, arguments.cutlass)
        for part in arguments.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
