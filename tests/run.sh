#!/bin/bash
# run.sh TEST...: runs unit test programs and bats files, and counts the results. A file under
# every_version/ runs once for each server, and any other on the default one.
set -euo pipefail
# shellcheck source=tests/lib/scratch.sh
source "${0%/*}/lib/scratch.sh"

mapfile -t tests < <(realpath "$@")
scratch_open
results=$SCRATCH/results
export BATS_TEST_TIMEOUT=$((${LONG:-0} ? 1800 : 180)) CMOCKA_MESSAGE_OUTPUT=TAP
unset DEBUGINFOD_URLS

# run_tap TITLE COMMAND...
run_tap() {
    local output=$SCRATCH/output started=$SECONDS
    echo "== $1"
    if ! "${@:2}" </dev/null 2>&1 | tee "$output" && ! grep -q '^not ok' "$output"; then
        echo "not ok - $1 did not finish" | tee -a "$output"
    fi
    sed -En "s@^(not )?ok .*@& [$1]@p" "$output" >>"$results"
    echo "# $((SECONDS - started)) s"
}

for test in "${tests[@]}"; do
    case $test in
    */cpus/*.bats)
        for triplet in $(testable_cpus); do
            arch=${triplet%%-*}
            # Signing pointers in the architecture's own way would take most of the time.
            run_tap "${test##*/} on $triplet" env EMULATED_CPU="$triplet" \
                EMULATED_ARCH="${arch/powerpc/ppc}" SERVER_VERSION="$(default_version)" \
                QEMU_CPU="$([[ $arch == aarch64 ]] && echo max,pauth-impdef=on || echo power9)" \
                bats --tap "$test" "$SOURCE"/tests/every_version/{waits,exclusion}.bats
        done
        continue
        ;;
    */every_version/*.bats) versions=$(testable_versions) ;;
    *.bats) versions=$(PG_VERSIONS=$(testable_versions) default_version) ;;
    *)
        run_tap "${test##*/}" env -C "$SOURCE" "$test"
        continue
        ;;
    esac
    for version in $versions; do
        run_tap "${test##*/} on $version" env SERVER_VERSION="$version" bats --tap ${FILTER:+--filter "$FILTER"} "$test"
    done
done

echo
grep '^not ok' "$results" || true
left_out=$(wanted_versions | xargs -n 1 | grep -vxF "$(testable_versions)" | xargs) || true
if [[ $left_out ]]; then
    echo "NOT TESTED on PostgreSQL $left_out: put micromamba on PATH to fetch these servers."
fi
if [[ ${tests[*]} == */cpus/* && $(testable_cpus | xargs) != "$(other_cpus)" ]]; then
    echo "NOT TESTED on all of $(other_cpus): apt's sources do not serve them."
fi
awk '/^not ok/ { failed++; next }
     tolower($0) ~ /# skip/ { skipped++; next }
     { passed++ }
     END {
         printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
         exit failed || !passed
     }' "$results"
