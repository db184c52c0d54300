--- A kernel's PTX or SASS beside its source, with the cursor linked both ways.
local M = {}

local namespace = vim.api.nvim_create_namespace('cuda-lsp.listing')

---@param window integer
---@param lines integer[] counted from 1
local function point_at(window, lines)
  if not vim.api.nvim_win_is_valid(window) then
    return
  end
  local buffer = vim.api.nvim_win_get_buf(window)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  lines = vim.tbl_filter(function(line)
    return line <= vim.api.nvim_buf_line_count(buffer)
  end, lines)
  for _, line in ipairs(lines) do
    vim.api.nvim_buf_set_extmark(buffer, namespace, line - 1, 0, { line_hl_group = 'CursorLine' })
  end
  if lines[1] then
    vim.api.nvim_win_set_cursor(window, { lines[1], 0 })
  end
end

---@param source_window integer
---@param form 'ptx'|'sass'
---@param listing { text: string, source_lines: (integer|vim.NIL)[] }
function M.open(source_window, form, listing)
  local source, buffer = vim.api.nvim_win_get_buf(source_window), vim.api.nvim_create_buf(false, true)
  local lines = vim.split(listing.text, '\n', { trimempty = true })
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  -- The syntax alone: a file type would attach the server to a fragment.
  vim.bo[buffer].syntax, vim.bo[buffer].modifiable, vim.bo[buffer].bufhidden = 'ptx', false, 'wipe'
  vim.api.nvim_buf_set_name(buffer, ('cuda-lsp://%d/%s'):format(buffer, form))
  local window = vim.api.nvim_open_win(buffer, true, { split = 'right', win = source_window })
  vim.wo[window].wrap = false

  local group = vim.api.nvim_create_augroup('cuda-lsp.listing.' .. buffer, {})
  local function on(event, target, callback)
    vim.api.nvim_create_autocmd(event, { group = group, buffer = target, callback = callback })
  end
  on('CursorMoved', buffer, function()
    local line = listing.source_lines[vim.fn.line('.')]
    point_at(source_window, { type(line) == 'number' and line or nil })
  end)
  on('CursorMoved', source, function()
    local here, matching = vim.fn.line('.'), {}
    for at = 1, #lines do
      matching[#matching + 1] = listing.source_lines[at] == here and at or nil
    end
    point_at(window, matching)
  end)
  on('BufWipeout', buffer, function()
    pcall(vim.api.nvim_buf_clear_namespace, source, namespace, 0, -1)
    vim.api.nvim_del_augroup_by_id(group)
  end)
end

return M
