#!/bin/bash
# run.sh TARGET DIRECTORY [OPTION of libFuzzer...]: the directory keeps the corpus, and any input
# that fails.
set -euo pipefail
target=$(realpath "$1")
mkdir -p "$2/corpus"
cd "$2"
LC_ALL=C awk 'BEGIN {
    srand(1)
    for (seed = 0; seed < 100; seed++)
        for (left = 20 * (seed + 1); left > 0; left--)
            printf "%c", int(rand() * 256) >("corpus/seed-" seed)
}'
echo "== fuzzing ${target##*/} in $PWD"
# The product's own messages would drown the fuzzer's, so a failure is run again with them.
export G_SLICE=always-malloc TMPDIR=$PWD UBSAN_OPTIONS=print_stacktrace=1
rm -f failure
"$target" corpus -close_fd_mask=3 -verbosity=0 -print_final_stats=1 -timeout=20 \
    -exact_artifact_path=failure "${@:3}" || {
    "$target" -timeout=20 failure >/dev/null
    exit 1
}
