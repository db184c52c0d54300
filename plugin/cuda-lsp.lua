-- Plugin managers look at the top of a repository. The plugin itself is in editors/nvim.
local here = debug.getinfo(1, 'S').source:sub(2)
local plugin = vim.fs.joinpath(vim.fs.dirname(vim.fs.dirname(vim.fs.abspath(here))), 'editors', 'nvim')
vim.opt.runtimepath:append(plugin)
dofile(vim.fs.joinpath(plugin, 'plugin', 'cuda-lsp.lua'))
