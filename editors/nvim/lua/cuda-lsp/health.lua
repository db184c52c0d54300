local M = {}

function M.check()
  vim.health.start('cuda-lsp')
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.health.error('Neovim 0.11 or newer is needed')
  end
  local program = vim.lsp.config.cuda_lsp.cmd[1]
  if vim.fn.executable(program) == 0 then
    return vim.health.error(program .. ' is not on PATH', 'Install it; see :help cuda-lsp-setup')
  end
  vim.health.ok('server: ' .. vim.fn.exepath(program))
  if not vim.lsp.is_enabled('cuda_lsp') then
    vim.health.warn('the server is not enabled', "Call vim.lsp.enable('cuda_lsp')")
  end
  local run = vim.system({ program, 'doctor', '--format', 'json' }):wait()
  local is_read, report = pcall(vim.json.decode, run.stdout)
  if not is_read then
    return vim.health.error('cuda-lsp doctor failed: ' .. run.stderr)
  end
  for _, toolkit in ipairs(report.toolkits) do
    vim.health.ok(('CUDA %s in %s'):format(toolkit.version, toolkit.path))
  end
  for _, gpu in ipairs(report.gpus) do
    vim.health.ok(('%s (%s)'):format(gpu.name, gpu.arch))
  end
  for _, problem in ipairs(report.problems) do
    vim.health.warn(problem)
  end
end

return M
