#!/bin/bash
# Unpacks the distribution's PostgreSQL for the other CPUs into the server cache, for qemu-user.
set -euo pipefail
umask 022
# shellcheck source=scripts/servers.sh
source "${0%/*}/servers.sh"
# shellcheck source=scripts/packages.sh
source "${0%/*}/packages.sh"

claim_server_cache
version=$(default_version)
for triplet in $(other_cpus); do
    root=$(emulated_root "$triplet")
    [[ ! -e $root/include/server ]] || continue
    echo "Unpacking the distribution's PostgreSQL $version for $triplet into $root"
    if unpack_foreign_packages "$triplet" "$root" "postgresql-$version" libunwind8 \
        "postgresql-server-dev-$version"; then
        ln -s "usr/include/postgresql/$version" "$root/include"
    elif [[ ${REQUIRE_ALL_VERSIONS:-} ]]; then
        die "cannot get PostgreSQL $version for $triplet" "apt's sources must serve that CPU"
    fi
done
