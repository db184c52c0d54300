-- `vim.lsp.enable` may look here before plugin/cuda-lsp.lua has run.
local here = debug.getinfo(1, 'S').source:sub(2)
return dofile(vim.fs.joinpath(vim.fs.dirname(vim.fs.dirname(here)), 'editors', 'nvim', 'lsp', 'cuda_lsp.lua'))
