//! Calls and kernel launches.

use super::{Code, Tokens};

pub struct Call {
    pub name: usize,
    /// Of the `(`.
    pub open: usize,
    pub arguments: Vec<Tokens>,
}

pub struct Launch {
    /// The token that names the kernel.
    pub kernel: usize,
    /// From the kernel's name to the end of the configuration.
    pub tokens: Tokens,
    pub grid: Tokens,
    pub block: Tokens,
    pub shared: Option<Tokens>,
}

impl Code {
    /// The call whose callee is the token `name`.
    pub fn call(&self, name: usize) -> Option<Call> {
        let open = self.angle_end(name + 1).unwrap_or(name) + 1;
        let is_call = self.is_name(name) && self.text(open) == "(" && self.text(self.partner(open)) == ")";
        (is_call && self.declaration_at(name).is_none()).then(|| Call {
            name,
            open,
            arguments: self.split(self.inside(open)),
        })
    }

    /// The name in `kernel`, `ns::kernel<8>` or `(void *) &kernel`.
    pub fn function_named(&self, expression: Tokens) -> Option<usize> {
        let mut last = expression.end.checked_sub(1)?;
        while self.text(last) == ")" {
            last = last.checked_sub(1)?;
        }
        let name = self.angle_start(last).map_or(last, |open| open.wrapping_sub(1));
        self.is_name(name).then_some(name)
    }

    /// By `<<<…>>>`, `cudaLaunchKernel` and `cudaLaunchCooperativeKernel`.
    pub fn launches(&self) -> impl Iterator<Item = Launch> {
        (0..self.tokens.len()).filter_map(|at| match self.text(at) {
            "<<<" => {
                let end = self
                    .top_level(at..self.tokens.len())
                    .take(400)
                    .find(|end| matches!(self.text(*end), ">>>" | ";"))?;
                let kernel = self.function_named(0..at).filter(|_| self.text(end) == ">>>")?;
                let mut parts = self.split(at + 1..end).into_iter();
                Some(Launch {
                    kernel,
                    tokens: kernel..end + 1,
                    grid: parts.next()?,
                    block: parts.next()?,
                    shared: parts.next(),
                })
            }
            "cudaLaunchKernel" | "cudaLaunchCooperativeKernel" => {
                let mut parts = self.call(at)?.arguments.into_iter();
                let kernel = self.function_named(parts.next()?)?;
                Some(Launch {
                    kernel,
                    tokens: at..at + 1,
                    grid: parts.next()?,
                    block: parts.next()?,
                    shared: parts.nth(1),
                })
            }
            _ => None,
        })
    }
}
