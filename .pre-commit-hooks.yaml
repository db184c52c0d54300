- id: cuda-lsp
  name: cuda-lsp
  description: Checks CUDA C++ and PTX against every toolkit and GPU that you ship to.
  entry: cuda-lsp check --no-compile
  language: python
  files: (?i)(\.(cu|cuh|ptx|c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|h\+\+|inl|inc|ipp|tpp|tcc|txx)|(^|/)cuda-lsp\.toml)$
  require_serial: true
