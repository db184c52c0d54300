use std::fmt::Write;

use cuda_lsp_model::hardware::{Demand, Hardware};
use cuda_lsp_model::{Arch, toolkits};
use cuda_lsp_tests::{Project, toolkit};

#[test]
fn the_model_gives_every_answer_recorded_from_an_h200() {
    let hardware = Hardware::of(Arch::plain(90)).unwrap();
    let rows: Vec<Vec<u32>> = include_str!("../../data/occupancy.csv")
        .lines()
        .skip(1)
        .map(|row| row.split(',').map(|field| field.parse().unwrap()).collect())
        .collect();
    assert_eq!(rows.len(), 2646);
    for row in rows {
        assert_eq!(
            hardware.occupancy(Demand { registers: row[0], shared: row[1] + row[2], threads: row[3] }).blocks,
            row[5],
            "{row:?}"
        );
    }
}

/// NVIDIA's header knows the granularities and the count of blocks; the sizes are its input, and so ours.
#[test]
fn the_model_agrees_with_nvidias_header_on_every_architecture() {
    let mut program = r#"#include <cstdio>
        #include <initializer_list>
        #include <cuda_occupancy.h>
        void ask(int arch, int warps, int registers, int perBlock, int shared, int optIn) {
          cudaOccDeviceProp gpu; cudaOccDeviceState state; cudaOccFuncAttributes kernel; cudaOccResult result;
          gpu.computeMajor = arch / 10; gpu.computeMinor = arch % 10; gpu.maxThreadsPerBlock = 1024; gpu.warpSize = 32; gpu.numSms = 1;
          gpu.maxThreadsPerMultiprocessor = warps * 32; gpu.regsPerBlock = perBlock; gpu.regsPerMultiprocessor = registers;
          gpu.sharedMemPerBlock = 48 << 10; gpu.sharedMemPerMultiprocessor = shared; gpu.sharedMemPerBlockOptin = optIn;
          gpu.reservedSharedMemPerBlock = arch >= 80 ? 1024 : 0;
          kernel.maxThreadsPerBlock = 1024; kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN; kernel.maxDynamicSharedSizeBytes = optIn;
          for (int threads : {1, 32, 65, 96, 128, 200, 256, 416, 640, 1024})
            for (kernel.numRegs = 8; kernel.numRegs < 256; kernel.numRegs += 13)
              for (int bytes : {0, 1, 3000, 8192, 20000, 49152, 49153, 70000, 101376, 170000}) {
                if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &kernel, &state, threads, bytes)) continue;
                printf("%d %d %d %d %d\n", arch, threads, kernel.numRegs, bytes, result.activeBlocksPerMultiprocessor);
              }
        }
        int main() {"#.to_owned();
    let archs: Vec<Arch> = toolkits::known_archs()
        .iter()
        .copied()
        .filter(|arch| arch.number >= 35 && *arch == Arch::plain(arch.number))
        .collect();
    for arch in
        archs.iter().filter(|arch| toolkits::building(**arch)[0] <= "13.3".parse().unwrap() && arch.number != 101)
    {
        let it = Hardware::of(*arch).unwrap();
        writeln!(
            program,
            "ask({}, {}, {}, {}, {}, {});",
            arch.number, it.warps, it.registers, it.registers_per_block, it.shared, it.shared_per_block
        )
        .unwrap();
    }
    let project = Project::new(&[("a.cpp", &(program + "}"))]);
    assert!(
        project.command("g++").arg("a.cpp").arg("-I").arg(toolkit("13.3").join("include")).status().unwrap().success()
    );
    let answers = String::from_utf8(project.command(project.path("a.out")).output().unwrap().stdout).unwrap();
    assert!(answers.lines().count() > 35_000);
    let differs = |answer: &&str| {
        let row: Vec<u32> = answer.split(' ').map(|field| field.parse().unwrap()).collect();
        Hardware::of(Arch::plain(row[0] as u16))
            .unwrap()
            .occupancy(Demand { threads: row[1], registers: row[2], shared: row[3] })
            .blocks
            != row[4]
    };
    assert_eq!(answers.lines().filter(differs).step_by(40).take(30).collect::<Vec<_>>(), [""; 0]);
}
