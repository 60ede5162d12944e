#!/usr/bin/env bats
# The library on another CPU, in the distribution's own server under qemu-user. The tests of waits
# and of exclusion from every_version/ run there too.
# bats file_tags=slow

load ../lib/test

BUILT=$INSTALLED/extensions/$EMULATED_CPU

# code_of FUNCTION: its disassembly, with that of the library's functions that are parts of it.
code_of() {
    local code name
    code=$("$EMULATED_CPU-objdump" --no-show-raw-insn --disassemble="$1" "$BUILT/libpg_lockscope.so" |
        grep -P '^ +[0-9a-f]+:\t')
    echo "$code"
    grep -oP '<\K(__aarch64_|own_attempt|hinted_attempt|poll_until)[^>+]*' <<<"$code" | grep -vxF "$1" |
        sort -u | while read -r name; do code_of "$name"; done
}

@test "each kind of prologue runs after its move, or is refused" {
    "qemu-$EMULATED_ARCH" "$BUILT/relocate" >relocate.log
    (($(grep -c ': moved$' relocate.log) >= 8 && $(grep -c ': refused$' relocate.log) >= 7))
}

@test "the strategies have the instructions that they promise" {
    local hint='lwarx +r[0-9]+,0,r[0-9]+,1' exchange='stwcx\..*isync' add='sync.*lwarx.*stwcx\..*isync'
    if [[ $EMULATED_ARCH == aarch64 ]]; then
        hint='prfm.pstl1keep' exchange='swpa.*ldaxr.*stxr' add='casal.*ldaxr.*stlxr'
    fi
    local strategy code
    for strategy in spin_{tas,tas_hint,ttas,ttas_hint} lwlock_{hint,ttas_hint,ttas}; do
        code=$(code_of "$strategy")
        case $strategy in
        spin_*) assert_match "$code" "$exchange" ;;
        *hint) assert_match "$code" "$add" ;;
        *) assert_match "$code" 'isb|cctpl|mr +r1,r1' ;;
        esac
        if [[ $strategy == *hint ]]; then
            assert_match "$code" "$hint"
        else
            refute grep -E "$hint" <<<"$code"
        fi
    done
}

@test "pgbench's balances stay exact while all strategies are swapped" {
    cluster_create
    # The other tests have LSE atomics and 4 kB pages. For POWER, qemu cannot load libraries so.
    if [[ $EMULATED_ARCH == aarch64 ]]; then export QEMU_CPU=cortex-a72 QEMU_PAGESIZE=65536; fi
    cluster_start
    assert_json "$(status_json)" '.active and .hint_refusal == null'
    pgbench -i -q -I dtGp 2>init.log
    background "${PGBENCH[@]}" -c 8 -t 100 >pgbench.log 2>&1
    local load=$!
    until has_ended "$load"; do swap_strategies; done
    wait "$load"
    assert_balances_agree 800
    assert_server_unharmed
}
