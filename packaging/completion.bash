# Bash completion for passforge. It asks the command itself, so it knows what plugins add too.

# Prints the names that plugins offer of a kind: pass, pipeline, target or device.
_passforge_offers() {
    "$1" plugins 2>/dev/null | awk -v kind="$2" '/^    [a-z]/ && $1 == kind { print $2 }'
}

_passforge() {
    local program=${1/#\~\//$HOME/} word=$2 previous=$3 command=${COMP_WORDS[1]} listed='' choices=''
    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')"
    elif [[ $word == -* ]]; then
        choices=$("$program" "$command" --help 2>/dev/null | awk '/^  --/ { print $1 }')
    else
        case $previous in
        --passes | --skip | --print-after | --why)
            [[ $word != *,* ]] || listed=${word%,*},
            choices=$(_passforge_offers "$program" pass)
            ;;
        --*pipeline | --target | --*device) choices=$(_passforge_offers "$program" "${previous##*-}") ;;
        --kind) choices="pass lowering device" ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$choices" -- "${word#"$listed"}")
}

# Where it offers nothing, Bash offers files.
complete -o default -F _passforge passforge
