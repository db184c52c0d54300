//! What one multiprocessor holds, and how many blocks of a kernel fit on it.

use crate::{Arch, spelled_enum};

pub const WARP: u32 = 32;
pub const MOST_THREADS: u32 = 1024;
pub const MOST_REGISTERS: u32 = 255;
/// What a block may use unless the program opts in to more.
pub const DEFAULT_SHARED: u32 = 48 << 10;
/// Registers are handed out to a warp in lots of this size.
const REGISTER_LOT: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hardware {
    number: u16,
    pub warps: u32,
    pub blocks: u32,
    pub registers: u32,
    pub registers_per_block: u32,
    pub shared: u32,
    pub shared_per_block: u32,
}

/// What one block of a launch takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demand {
    pub threads: u32,
    /// For each thread.
    pub registers: u32,
    /// Static and dynamic, in bytes.
    pub shared: u32,
}

spelled_enum! {
    pub enum Limit {
        Warps = "block size",
        Blocks = "blocks per multiprocessor",
        Registers = "registers",
        Shared = "shared memory",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occupancy {
    pub blocks: u32,
    /// Of the multiprocessor's warps, from 0 to 1.
    pub fraction: f64,
    pub limit: Limit,
}

impl Occupancy {
    pub fn percent(self) -> String {
        format!("{:.0}%", self.fraction * 100.0)
    }
}

impl Hardware {
    pub fn of(arch: Arch) -> Option<Self> {
        let numbers = |row: &str| row.split('\t').map(|field| field.parse().ok()).collect::<Option<Vec<u32>>>();
        let mut rows = include_str!("../data/hardware.tsv").lines().filter_map(numbers);
        let row = rows.find(|row| row[0] == u32::from(arch.number))?;
        let [registers, registers_per_block, shared, shared_per_block] = [3, 4, 5, 6].map(|column| row[column] << 10);
        Some(Self {
            number: arch.number,
            warps: row[1],
            blocks: row[2],
            registers,
            registers_per_block,
            shared,
            shared_per_block,
        })
    }

    fn blocks_by_registers(&self, demand: Demand) -> u32 {
        let warps = demand.threads.div_ceil(WARP);
        let per_warp = (demand.registers.clamp(1, 1 << 16) * WARP).next_multiple_of(REGISTER_LOT);
        // A warp's registers lie in one partition. sm_60 has two, but launches only what would also fit four.
        let in_partitions = |partitions: u32| self.registers / partitions / per_warp * partitions / warps;
        let fits = per_warp * warps.next_multiple_of(4) <= self.registers_per_block && in_partitions(4) > 0;
        if fits { in_partitions(if self.number == 60 { 2 } else { 4 }) } else { 0 }
    }

    fn blocks_by_shared(&self, demand: Demand) -> u32 {
        let (reserved, lot) = if self.number >= 80 { (1024, 128) } else { (0, 256) };
        if demand.shared > self.shared_per_block {
            return 0;
        }
        self.shared.checked_div((demand.shared + reserved).next_multiple_of(lot)).unwrap_or(u32::MAX)
    }

    pub fn occupancy(&self, demand: Demand) -> Occupancy {
        if !(1..=MOST_THREADS).contains(&demand.threads) {
            return Occupancy { blocks: 0, fraction: 0.0, limit: Limit::Warps };
        }
        let warps = demand.threads.div_ceil(WARP);
        let limits = [
            (self.blocks, Limit::Blocks),
            (self.blocks_by_registers(demand), Limit::Registers),
            (self.blocks_by_shared(demand), Limit::Shared),
        ];
        let lower = |least: (u32, Limit), other: (u32, Limit)| if other.0 < least.0 { other } else { least };
        let (blocks, limit) = limits.into_iter().fold((self.warps / warps, Limit::Warps), lower);
        Occupancy { blocks, fraction: f64::from(blocks * warps) / f64::from(self.warps), limit }
    }

    /// Each register count below the demand's at which more blocks fit, highest first.
    pub fn register_steps(&self, demand: Demand) -> Vec<(u32, Occupancy)> {
        let mut steps: Vec<(u32, Occupancy)> = Vec::new();
        let now = self.occupancy(demand);
        for registers in (16..demand.registers.min(MOST_REGISTERS + 1)).rev() {
            let occupancy = self.occupancy(Demand { registers, ..demand });
            if occupancy.blocks > steps.last().map_or(now, |(_, last)| *last).blocks {
                steps.push((registers, occupancy));
            }
        }
        steps
    }

    /// The most shared memory with which one more block fits.
    pub fn shared_step(&self, demand: Demand) -> Option<(u32, Occupancy)> {
        let now = self.occupancy(demand).blocks;
        let sizes = (0..demand.shared.min(self.shared_per_block + 1).div_ceil(128)).rev().map(|lots| lots * 128);
        sizes.map(|shared| (shared, self.occupancy(Demand { shared, ..demand }))).find(|(_, next)| next.blocks > now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_architecture_since_kepler_has_its_limits() {
        let unknown: Vec<_> =
            crate::toolkits::known_archs().iter().filter(|a| a.number >= 30 && Hardware::of(**a).is_none()).collect();
        assert!(unknown.is_empty(), "{unknown:?}");
    }

    #[test]
    fn steps_are_where_another_block_fits() {
        let steps =
            Hardware::of(Arch::plain(80)).unwrap().register_steps(Demand { threads: 256, registers: 72, shared: 0 });
        let steps: Vec<_> = steps.iter().map(|(registers, occupancy)| (*registers, occupancy.blocks)).collect();
        assert_eq!(steps, [(64, 4), (48, 5), (40, 6), (32, 8)]);
    }
}
