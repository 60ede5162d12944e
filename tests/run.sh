#!/bin/bash
# run.sh [--quick] TEST...: runs unit test programs and bats files, and counts the results. A file
# under every_version/ runs once for each server, and any other on the default one. --quick uses one
# server, and leaves out the tests that are tagged "slow". Where ALLOWED_SKIPS is set, as in .ci/run,
# a skip that it does not list is a failure, and so is --quick.
set -euo pipefail
# shellcheck source=tests/lib/scratch.sh
source "${0%/*}/lib/scratch.sh"

quick='' left_out=() selection=(${FILTER:+--filter "$FILTER"})
if [[ $1 == --quick ]]; then
    [[ ! -v ALLOWED_SKIPS ]] || die "a quick run leaves tests out, which ALLOWED_SKIPS forbids" "add ALL=1"
    quick=1 selection+=(--filter-tags '!slow')
    export PG_VERSIONS=${PG_VERSIONS:-$(quick_versions)}
    shift
fi
mapfile -t tests < <(realpath "$@")
scratch_open
results=$SCRATCH/results
touch "$results"
export BATS_TEST_TIMEOUT=$((${LONG:-0} ? 1800 : 180)) CMOCKA_MESSAGE_OUTPUT=TAP
unset DEBUGINFOD_URLS

# run_tap TITLE COMMAND...
run_tap() {
    local output=$SCRATCH/output started=$SECONDS status=0
    echo "== $1"
    "${@:2}" </dev/null 2>&1 | tee "$output" || status=$?
    # A skip is "ok 1 NAME # skip REASON" from bats, and "not ok 1 # SKIP NAME" from cmocka 1.1.5.
    sed -En -e "s@^(not )?ok [0-9]+ # SKIP (.*)@skipped: \\2 [$1]@p" \
        -e "s@^ok [0-9]+ (.*) # skip( .*)?\$@skipped: \\1 [$1] #\\2@p" \
        -e "s@^(not )?ok .*@& [$1]@p" "$output" >"$output.results"
    if ((status)) && ! grep -q '^not ok' "$output.results"; then
        echo "not ok - $1 did not finish" | tee -a "$output.results"
    fi
    cat "$output.results" >>"$results"
    echo "# $((SECONDS - started)) s"
}

for test in "${tests[@]}"; do
    if [[ $quick && $test == *.bats ]]; then
        slow=$(bats --count --filter-tags slow "$test")
        ((slow == 0)) || left_out+=("$slow in ${test#"$SOURCE"/}")
        ((slow < $(bats --count "$test"))) || continue
    fi
    case $test in
    */cpus/*.bats)
        for triplet in $(testable_cpus); do
            arch=${triplet%%-*}
            # Signing pointers in the architecture's own way would take most of the time.
            run_tap "${test##*/} on $triplet" env EMULATED_CPU="$triplet" \
                EMULATED_ARCH="${arch/powerpc/ppc}" SERVER_VERSION="$(default_version)" \
                QEMU_CPU="$([[ $arch == aarch64 ]] && echo max,pauth-impdef=on || echo power9)" \
                bats --tap "${selection[@]}" "$test" "$SOURCE"/tests/every_version/{waits,exclusion}.bats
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
        run_tap "${test##*/} on $version" env SERVER_VERSION="$version" bats --tap "${selection[@]}" "$test"
    done
done

for version in $(wanted_versions); do
    grep -qx "$version" <(testable_versions) ||
        echo "skipped: PostgreSQL $version # put micromamba on PATH to fetch this server"
done >>"$results"
if [[ ! $quick && ${tests[*]} == */cpus/* ]]; then
    for triplet in $(other_cpus); do
        grep -qx "$triplet" <(testable_cpus) ||
            echo "skipped: $triplet # apt's sources do not serve this CPU"
    done >>"$results"
fi

echo
if [[ $quick ]]; then
    echo "This quick run used only PostgreSQL $PG_VERSIONS, and left out these slow tests:"
    printf '    %s\n' "${left_out[@]:-none}"
    echo "Run all of one file with \`make test TESTS=FILE\`, and everything, on every"
    echo "version and emulated CPU, with \`make test ALL=1\`."
fi
awk 'function is_allowed(name) {
         return !("ALLOWED_SKIPS" in ENVIRON) || index("\n" ENVIRON["ALLOWED_SKIPS"], "\n" name ": ")
     }
     /^ok/ { passed++; next }
     { print }
     /^not ok/ { failed++; next }
     {
         name = $0
         gsub(/^skipped: | #( .*)?$/, "", name)
         if (is_allowed(name)) {
             skipped++
         } else {
             print "not ok - this skip is not in ALLOWED_SKIPS: " name
             failed++
         }
     }
     END {
         printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
         exit failed || !passed
     }' "$results"
