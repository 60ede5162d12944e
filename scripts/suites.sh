#!/bin/bash
# Unpacks the distribution's source of PostgreSQL, for its test suites, into $SERVERS/suites/source.
# The suites of one minor release fail on another, so $SERVERS/suites is also a server cache, with
# the server that fits them: the one under test, or else the distribution's of that release.
set -euo pipefail
umask 022
# shellcheck source=scripts/servers.sh
source "${0%/*}/servers.sh"
# shellcheck source=scripts/packages.sh
source "${0%/*}/packages.sh"

claim_server_cache
version=$(default_version)
package=postgresql-$version
home=$SERVERS/suites
state=$home/apt

# Such as "postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)".
banner=$("$SERVERS/$version/bin/postgres" --version)
read -r _ _ release _ <<<"$banner"
[[ ! -f $home/for || $(<"$home/for") != "$banner" ]] || exit 0

give_up() {
    rm -rf "$home"
    [[ ! ${REQUIRE_ALL_VERSIONS:-} ]] || die "$1" "apt's sources must serve source packages"
    echo "PostgreSQL's own suites will be skipped: $1"
    exit 0
}

# Of the served source packages, the newest of the minor release that is closest to ours.
nearest_source() {
    source_apt "$state" apt-cache madison "$package" | awk '$NF == "Sources" { print $3 }' |
        sort -rV | awk -F '[.-]' -v minor="${release#*.}" '{ print ($2 - minor) ^ 2, $0 }' |
        sort -sn | awk 'NR == 1 { print $2 }'
}

rm -rf "$home"
has_apt || give_up "this is not Debian or Ubuntu"
source_apt "$state" apt-get -qq update 2>/dev/null || true
nearest=$(nearest_source)
[[ $nearest ]] || give_up "apt's sources have no source package $package"

if [[ $nearest == "$release"-* ]]; then
    ln -s "../$version" "$home/$version"
else
    echo "The source of PostgreSQL $release is not served, so its suites run on $nearest instead"
    unpack_packages "$home/$version" postgresql{,-client,-server-dev}-"$version=$nearest" ||
        give_up "apt's sources have no server for the source package $package $nearest"
    mkdir "$home/$version/include"
    ln -s "usr/lib/postgresql/$version/bin" "$home/$version/bin"
    ln -s "../usr/include/postgresql/$version/server" "$home/$version/include/server"
fi

echo "Unpacking the source package $package $nearest into $home/source"
(cd "$state" && source_apt "$state" apt-get -qq source --download-only "$package=$nearest" &&
    dpkg-source -q --no-copy --no-check -x ./*.dsc "$home/source") >/dev/null ||
    give_up "cannot download the source package $package $nearest"
rm -rf "$state"
echo "$banner" >"$home/for"
