# shellcheck shell=bash
# Bash completion for cuprof. Option names are read from --help, so they follow the installed tool.

_cuprof_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_cuprof_values() {
    case $1:$2 in
    report:--format | report:-f) echo text json csv html ;;
    diff:--format | diff:-f) echo text json ;;
    export:--format | export:-f) echo perfetto folded sqlite dataset ;;
    export:--weight) echo bytes count migration gpu-time idle-time ;;
    report:--section | report:--fail-on)
        # The complaint about an unknown name lists the known ones.
        "${COMP_WORDS[0]}" report "$2" '?' 2>&1 | sed -n 's/,//g; s/ or / /; s/.*expected //p'
        ;;
    run:--level) echo 0 1 2 3 ;;
    run:--pool) echo device managed pinned all none ;;
    run:--pool-fill) echo zero poison none ;;
    run:--graphs) echo nodes whole ;;
    esac
}

# In the help, such an option has a word in capitals after its name, as in "-o, --output DIR".
_cuprof_takes_value() {
    [[ $("${COMP_WORDS[0]}" run --help 2>/dev/null) =~ $'\n'\ +(-.,\ )?"$1"(,\ --[a-z-]+)?\ [A-Z] ]]
}

# With no reply, bash falls back to file names.
_cuprof() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local commands="run report events diff export pack watch doctor" command=run at=1 values
    COMPREPLY=()
    if ((COMP_CWORD > 1)) && [[ " $commands " == *" ${COMP_WORDS[1]} "* ]]; then
        command=${COMP_WORDS[1]} at=2
    fi
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current != = ]] || current=

    # Steps over a run's options. What follows the program's name is the program's.
    while [[ $command == run ]] && ((at < COMP_CWORD)); do
        [[ ${COMP_WORDS[at]} == -* ]] || return
        if [[ ${COMP_WORDS[at + 1]} == = ]]; then
            ((at += 3))
        elif _cuprof_takes_value "${COMP_WORDS[at]}"; then
            ((at += 2))
        else
            ((at += 1))
        fi
    done

    values=$(_cuprof_values "$command" "$previous")
    if [[ $values ]]; then
        _cuprof_offer -W "$values"
    elif [[ $current == -* ]]; then
        _cuprof_offer -W "--help $("${COMP_WORDS[0]}" "$command" --help 2>/dev/null |
            grep -E '^ +-' | grep -oE -- '--[a-z][a-z-]*' | sort -u)"
    elif [[ $command == run && $current != [./~]* && $current != */* ]] && ((at == COMP_CWORD)); then
        ((at == 1)) || commands=
        if [[ $current ]]; then _cuprof_offer -c -W "$commands"; else _cuprof_offer -W "$commands"; fi
    fi
}

complete -o default -F _cuprof cuprof
