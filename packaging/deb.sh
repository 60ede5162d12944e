#!/bin/bash
# deb.sh VERSION DIRECTORY: packs what is built in $BUILD into a Debian package in DIRECTORY.
# It has no maintainer script, so nothing that it does can touch a server.
set -euo pipefail
umask 022
version=$1 destination=$(realpath "$2") source=$(realpath "${0%/*}/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/tmp
doc=$root/usr/share/doc/pg-lockscope
programs=("$root"/usr/{bin/pg_lockscope,lib/pg_lockscope-tracer,lib/libpg_lockscope.so})

MAKEFLAGS='' make -s -C "$source" install BUILD="$BUILD" PREFIX=/usr DESTDIR="$root"
cd "$work"
strip --strip-unneeded --remove-section=.comment "${programs[@]}"
install -D -m 644 "$source/packaging/debian/lintian-overrides" \
    "$root/usr/share/lintian/overrides/pg-lockscope"

cp "$source/packaging/debian/control" debian/
cat >debian/changelog <<END
pg-lockscope ($version) unstable; urgency=medium

  * CHANGELOG.md lists the changes.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -d "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")
END
cp debian/changelog "$doc/"
gzip -9n "$doc/changelog" "$root"/usr/share/man/man1/*
cat "$doc/LICENSE" - >"$doc/copyright" <<END

The bundled libraries and their licences are in third_party/, beside this file.
The Apache License 2.0 is also in /usr/share/common-licenses/Apache-2.0.
END

# stand_in NAME LIBRARY...: links to what we dlopen, so that dpkg-shlibdeps names its packages.
stand_in() {
    "${CC:-cc}" -shared -x c /dev/null -Wl,--no-as-needed "${@:2}" -o "$1"
}
decoder=()
[[ $(dpkg --print-architecture) != amd64 ]] || decoder=(-lcapstone)
stand_in "$root/needed" -lunwind "${decoder[@]}"
stand_in "$root/optional" -ldebuginfod
mkdir "$root/DEBIAN"
dpkg-shlibdeps --warnings=0 "${programs[@]}" "$root/needed" -dSuggests "$root/optional"
rm "$root"/{needed,optional}

dpkg-gencontrol
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$root" "$destination"
