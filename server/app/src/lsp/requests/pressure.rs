//! `cuda-lsp/pressure`: a kernel's live registers and spills, line by line.

use cuda_lsp_project::listing::line_costs;
use serde::Serialize;
use tower_lsp::jsonrpc::Result;

use crate::lsp::kernel_choice::{Chosen, KernelParams, with_compiler};
use crate::lsp::server::Server;

#[derive(Serialize)]
pub struct Pressure {
    name: String,
    arch: String,
    lines: Vec<LinePressure>,
}

#[derive(Serialize)]
struct LinePressure {
    /// From 1.
    line: u32,
    live: u32,
    spill_stores: u32,
    spill_loads: u32,
}

pub async fn answer(server: &Server, params: &KernelParams) -> Result<Pressure> {
    with_compiler(server, params, "Disassembling", |Chosen { view, instance, .. }, job, cancel| {
        let mut pressure = Pressure { name: instance.name.clone(), arch: instance.arch.to_string(), lines: Vec::new() };
        // A bar in the gutter has no room to say that it is old.
        if view.is_old {
            return Ok(pressure);
        }
        for (compiled_line, cost) in line_costs(job, instance, &view.source().path, cancel)? {
            let Some(line) = view.line_now(compiled_line) else { continue };
            pressure.lines.push(LinePressure {
                line,
                live: cost.live,
                spill_stores: cost.spill_stores,
                spill_loads: cost.spill_loads,
            });
        }
        Ok(pressure)
    })
    .await
}
