# shellcheck shell=bash
# Completion for pg_lockscope. Every word comes from the program's own --help, where a line that
# ends in "of a, b, c" or ": a, b, c" lists what an option or operand can be.

# _pg_lockscope_choices HELP REGEX: those on the line that starts with REGEX.
_pg_lockscope_choices() {
    sed -En "s/^$2.*( of|:) ([a-z0-9_-]+(, [a-z0-9_-]+)+)\$/\\2/p" <<<"$1" | tr -d ,
}

# _pg_lockscope_offer WORDS [SUFFIX]: for the end of $current, after any comma.
_pg_lockscope_offer() {
    local start=${current%"${current##*,}"}
    mapfile -t COMPREPLY < <(compgen -P "$start" -S "${2:-}" -W "$1" -- "${current##*,}")
}

# Only plain names: compgen would expand any other.
_pg_lockscope_clusters() {
    (cd "${PG_CLUSTER_CONF_ROOT:-/etc/postgresql}" 2>/dev/null && compgen -G '*/*/postgresql.conf') |
        sed -En 's,^([0-9]+/[[:alnum:]._-]+)/postgresql.conf$,\1,p' | sort
}

# _pg_lockscope_value HELP OPTION PLACEHOLDER
_pg_lockscope_value() {
    case $2=$3 in
    --cluster=*) _pg_lockscope_offer "$(_pg_lockscope_clusters)" ;;
    --where=*)
        _pg_lockscope_offer "$(_pg_lockscope_choices "$1" '  --by=')" =
        compopt -o nospace 2>/dev/null
        ;;
    *=DIR | *=TRACE) compopt -o dirnames 2>/dev/null ;;
    *=FILE) compopt -o default 2>/dev/null ;;
    *) _pg_lockscope_offer "$(_pg_lockscope_choices "$1" "  $2=")" ;;
    esac
}

# _pg_lockscope_command INDEX: the words from there on are another command's.
_pg_lockscope_command() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
    else
        compopt -o default 2>/dev/null
    fi
}

_pg_lockscope() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3 help index
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && $previous == help ]]; then
        help=$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
        ((COMP_CWORD == 2)) || help+=" help --help --version"
        _pg_lockscope_offer "$help"
        return
    fi
    help=$("$program" help "${COMP_WORDS[1]}" 2>/dev/null) || return 0
    for ((index = 2; index < COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} == -- && $help == *COMMAND...* ]]; then
            _pg_lockscope_command $((index + 1))
            return
        fi
    done

    # Bash splits --by=lock into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    local line options=() option_line='^  ((-.), )?(--[a-z-]+)(=([^ ]+))? '
    while IFS= read -r line; do
        [[ $line =~ $option_line ]] || continue
        options+=("${BASH_REMATCH[3]}")
        if [[ ${BASH_REMATCH[5]} && " ${BASH_REMATCH[*]:2:2} " == *" ${previous:-none} "* ]]; then
            _pg_lockscope_value "$help" "${BASH_REMATCH[3]}" "${BASH_REMATCH[5]}"
            return 0
        fi
    done <<<"$help"

    if [[ $3 == = || ${COMP_WORDS[COMP_CWORD]} == = ]]; then
        return 0
    elif [[ $current == -* ]]; then
        _pg_lockscope_offer "${options[*]}"
    elif [[ $help == *WORKLOAD...* ]]; then
        _pg_lockscope_offer "$(_pg_lockscope_choices "$help" WORKLOAD)"
    elif [[ $help == *TRACE...* || $help == *'BEFORE AFTER'* ]]; then
        compopt -o dirnames 2>/dev/null
    fi
    return 0
}

complete -F _pg_lockscope pg_lockscope
