" PTX, and the SASS listings, which look enough like it.
if exists('b:current_syntax')
  finish
endif

syntax match ptxDirective /\%(^\|[ \t(]\)\zs\.\h\w*/
syntax match ptxOpcode /\%(^\s\+\|\*\/ \)\%(@!\?\S\+\s\+\)\?\zs\a\w*\ze[. \t;]/
syntax match ptxRegister /%\w\+\|\<U\?[RP]\%(\d\+\|Z\|T\)\>/
syntax match ptxNumber /\<\d[0-9a-fA-Fx.]*\>/
syntax match ptxLabel /^\s*[$.]\?\h[0-9A-Za-z_$]*:/
syntax region ptxString start=/"/ end=/"/ oneline
syntax match ptxComment +//.*+
syntax region ptxComment start=+/\*+ end=+\*/+

highlight default link ptxDirective PreProc
highlight default link ptxOpcode Statement
highlight default link ptxRegister Identifier
highlight default link ptxNumber Number
highlight default link ptxLabel Label
highlight default link ptxString String
highlight default link ptxComment Comment

let b:current_syntax = 'ptx'
