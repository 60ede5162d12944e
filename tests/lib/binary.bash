# shellcheck shell=bash
# Edits to the private $POSTGRES of cluster_copy_binary, which then stands for another build.

# overwrite OFFSET: with standard input.
overwrite() {
    [[ $POSTGRES == "$CLUSTER"/* ]] &&
        dd of="$POSTGRES" seek="$1" oflag=seek_bytes conv=notrunc status=none
}

# cluster_posing_as MAJOR [VERSION]: a new cluster, whose binary gives a major version of two digits.
cluster_posing_as() {
    cluster_create "${2:-}"
    cluster_copy_binary
    local offset prefix='postgres (PostgreSQL) '
    while IFS=: read -r offset _; do
        printf %s "$1" | overwrite $((offset + ${#prefix}))
    done < <(grep -aobF "$prefix" "$POSTGRES")
}

# remove_calls CALLER CALLEE: on x86-64. They become five-byte no-ops.
remove_calls() {
    local address addresses
    addresses=$(objdump --no-show-raw-insn --disassemble="$1" "$POSTGRES" |
        sed -En "s/^ *([0-9a-f]+):\tcall .*<$2[@>].*/\1/p")
    [[ $addresses ]]
    for address in $addresses; do
        printf '\x0f\x1f\x44\x00\x00' | overwrite $((16#$address))
    done
}

# export_as NAME FUNCTION: whoever looks NAME up gets FUNCTION. The binary's own calls do not change.
export_as() {
    local table name function
    table=$((16#$(objdump -h "$POSTGRES" | awk '$2 == ".dynsym" { print $6 }')))
    name=$(readelf -W --dyn-syms "$POSTGRES" | awk -v name="$1" '$8 == name { print $1 + 0 }')
    function=$(readelf -W --dyn-syms "$POSTGRES" | awk -v name="$2" '$8 == name { print $1 + 0 }')
    # An entry has 24 bytes, and ends in the address and the size.
    dd if="$POSTGRES" skip=$((table + 24 * function + 8)) count=16 iflag=skip_bytes,count_bytes \
        status=none | overwrite $((table + 24 * name + 8))
}
