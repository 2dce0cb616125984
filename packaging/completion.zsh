#compdef passforge
# Zsh completion for passforge. It asks the command itself, so it knows what plugins add too.

local -a choices
local program=${~words[1]}
if ((CURRENT == 2)); then
    choices=(${(f)"$($program --help 2>/dev/null | sed -n 's/^  \([a-z][^ ]*\) */\1:/p')"})
    _describe command choices
elif [[ $PREFIX == -* ]]; then
    choices=(${(f)"$($program $words[2] --help 2>/dev/null | sed -n 's/^  \(--[^ ]*\) */\1:/p' | tr -s ' ')"})
    _describe flag choices
else
    _files
fi
