# shellcheck shell=bash
# The Debian packages that each job needs, and how to get them without touching an installed server.

# Ubuntu has Chromium only as a snap.
browser_package() {
    if grep -qsx ID=debian /etc/os-release; then echo chromium; fi
}

declare -A PACKAGE_GROUPS=(
    [build]="gcc libc6-dev make pkg-config libglib2.0-dev libjansson-dev libdw-dev
             libbabeltrace2-dev liblttng-ust-dev liblttng-ctl-dev lttng-tools libunwind-dev
             libcapstone-dev libpq-dev libncurses-dev libdebuginfod-dev libprotobuf-c-dev
             protobuf-c-compiler zlib1g-dev"
    [demo]=""
    [deb]="dpkg-dev"
    [fresh]="debootstrap git"
    [test]="golang-go libdevel-nytprof-perl debuginfod dwz dpkg-dev
            bats libcmocka-dev jq babeltrace2 g++ binutils libxml2-utils procps tmux
            iproute2 groff-base libseccomp-dev systemd git time $(browser_package)"
    [test-all]="bpftrace spin bzip2"
    [fuzz]="clang libclang-rt-dev"
    [lint]="clang-format clang-tidy shellcheck libcmocka-dev libseccomp-dev g++ node-typescript"
    [cpus]="qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-powerpc64le-linux-gnu
            libc6-dev-ppc64el-cross"
    [builds]="clang"
    [system]="qemu-system-arm qemu-system-ppc cpio"
    [bench]="bpftrace jq procps babeltrace2 time"
)

# group_packages GROUP...
group_packages() {
    local group
    for group; do
        [[ -v PACKAGE_GROUPS[$group] ]] ||
            die "no package group \"$group\"" "choose from: ${!PACKAGE_GROUPS[*]}"
        echo "${PACKAGE_GROUPS[$group]}"
    done | xargs
}

has_apt() {
    command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

# Prints nothing for a package that is not installed.
installed_version() {
    dpkg-query -W -f '${db:Status-Status} ${Version}\n' "$1" 2>/dev/null |
        awk '$1 == "installed" { print $2; exit }' || true
}

can_be_root() {
    ((EUID == 0)) && return
    command -v sudo >/dev/null && { sudo -n true 2>/dev/null || [[ -t 0 ]]; }
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# confirm QUESTION: yes when there is no terminal to ask on.
confirm() {
    [[ -t 0 ]] || return 0
    local answer
    read -r -p "$1 [Y/n] " answer && [[ ${answer,,} =~ ^(y|yes|)$ ]]
}

# One broken source fails the update, yet the others may have all that is needed.
update_package_lists() {
    as_root apt-get update -qq || true
}

# install_packages PACKAGE...: those that are missing.
install_packages() {
    local package missing=()
    for package in $(printf '%s\n' "$@" | sort -u); do
        [[ $(installed_version "$package") ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    # libpq-dev may need a newer libpq5, and apt would then upgrade the server built beside it too.
    local install=(apt-get install --no-install-recommends --no-remove
        -o APT::Get::Upgrade-By-Source-Package=false "${missing[@]}")
    echo "Missing packages: ${missing[*]}"
    { can_be_root && confirm "Install them?"; } ||
        die "the missing packages were not installed" "as root, run: ${install[*]}"
    update_package_lists

    # --no-upgrade does not cover dependencies, so look at what apt would really do.
    local plan
    plan=$(LC_ALL=C "${install[@]}" --simulate) ||
        die "apt cannot install these packages" "see why with: ${install[*]}"
    if grep -E '^Inst postgresql-[0-9.]+(:[a-z0-9]+)? \[' <<<"$plan" >&2; then
        die "installing these packages would upgrade and restart a PostgreSQL server" \
            "when that suits you, run as root: ${install[*]}"
    fi
    # needrestart would restart a server whose libraries have changed.
    as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 "${install[@]}" -y -qq

    # The package starts a system-wide daemon, but `record` runs its own.
    if [[ " ${missing[*]} " == *" lttng-tools "* && -d /run/systemd/system ]]; then
        as_root systemctl disable --now lttng-sessiond.service || true
    fi
}

# unpack_packages DIRECTORY PACKAGE[=VERSION]...: their files only, with no install script run.
unpack_packages() (
    mkdir -p "$1/downloads" && cd "$1/downloads" || exit
    shift
    local download=(apt-get download -qq -o "APT::Sandbox::User=$(id -un)" "$@") archive
    "${download[@]}" 2>/dev/null || { can_be_root && update_package_lists && "${download[@]}"; } ||
        exit
    for archive in *.deb; do
        dpkg -x "$archive" .. && rm "$archive" || exit
    done
)

# unpack_foreign_packages TRIPLET ROOT PACKAGE...: for another CPU, with the libraries that they need.
# apt keeps its state for them apart, so the machine's own is untouched.
unpack_foreign_packages() {
    local root=$2 state=$2.apt architecture=ppc64el
    [[ $1 != aarch64-* ]] || architecture=arm64
    shift 2
    rm -rf "$root" "$state"
    mkdir -p "$root" "$state"/{lists,cache/archives}/partial
    touch "$state/status"
    local options=(-qq "-oAPT::Architecture=$architecture" "-oAPT::Architectures=$architecture"
        "-oDir::Cache=$state/cache" "-oDir::State::Lists=$state/lists"
        "-oDir::State::status=$state/status" "-oDir::State::extended_states=$state/extended"
        -oDebug::NoLocking=1 "-oAPT::Sandbox::User=$(id -un)")
    apt-get "${options[@]}" update 2>/dev/null || true

    # The rest of what they depend on is for installing them, or for the JIT and its compiler.
    # The server's headers need nothing beyond what the server does.
    local packages archive link
    packages=$(LC_ALL=C apt-cache "${options[@]:1}" depends --recurse --important "${@/-server-dev/}" |
        grep -E '^(lib|zlib|linux-image)' | grep -vE 'llvm|clang|z3|perl|python|gcc-.*-dev|c\+\+.*-dev' |
        sort -u)
    # shellcheck disable=SC2086 # a list of names
    (cd "$state" && apt-get "${options[@]}" download $packages "$@") || return
    for archive in "$state"/*.deb; do dpkg -x "$archive" "$root"; done
    while read -r link; do
        ln -sfnr "$root$(readlink "$link")" "$link"
    done < <(find "$root" -type l -lname '/*')
    [[ -e $root/lib ]] || ln -s usr/lib "$root/lib"
    [[ -e $root/lib64 ]] || ln -s usr/lib64 "$root/lib64"
    rm -rf "$state"
}

# source_apt STATE PROGRAM ARGUMENT...: apt-get or apt-cache on the source packages of the machine's
# own sources, which seldom list them. apt keeps its state for that apart, in STATE.
source_apt() {
    local state=$1 list parts file
    if [[ ! -d $state ]]; then
        mkdir -p "$state"/{parts,lists/partial,cache}
        eval "$(apt-config shell list Dir::Etc::SourceList/f parts Dir::Etc::SourceParts/d)"
        for file in "$list" "$parts"*.{list,sources}; do
            [[ -f $file ]] || continue
            sed -E '/^\s*deb-src\s/d; s/^\s*deb\s/deb-src /; s/^Types:.*/Types: deb-src/I' "$file" \
                >"$state/parts/${file##*/}"
        done
    fi
    LC_ALL=C "$2" -oDir::Etc::SourceList=/dev/null "-oDir::Etc::SourceParts=$state/parts" \
        "-oDir::State::Lists=$state/lists" "-oDir::Cache=$state/cache" -oDebug::NoLocking=1 \
        "-oAPT::Sandbox::User=$(id -un)" "${@:3}"
}
