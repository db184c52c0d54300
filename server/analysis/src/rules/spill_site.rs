//! The project layer raises this rule, from the disassembled kernels.

use cuda_lsp_model::Rule;

use crate::check::Check;

pub const RULE: Rule = Rule::named("spill-site");

pub(super) const MANUAL: &str = r"
A source line on which registers are spilled or loaded back.

An inlined function's spills show on its own lines and on the call.

```cuda fails
// cuda-lsp check --arch sm_80
__global__ void __launch_bounds__(1024, 2) k(volatile float *p) {
  float v[48];
  for (int i = 0; i < 48; i++) v[i] = p[i];
  for (int i = 0; i < 48; i++) p[i] = v[47 - i];
}
```

```cuda fixed
// cuda-lsp check --arch sm_80
__global__ void __launch_bounds__(1024, 2) k(volatile float *p) {
  for (int i = 0; i < 24; i++) {
    float first = p[i];
    p[i] = p[47 - i];
    p[47 - i] = first;
  }
}
```
";

pub(super) struct Checker;

impl Check for Checker {}
