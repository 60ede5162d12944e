#!/usr/bin/env bats
# Links in the Markdown files, and the manual's pages that other files name.

load ../lib/test

# in_tree DIRECTORY GREP_ARGUMENT...: "FILE:MATCH" for each match in its text files, but for build
# output and this file's own examples.
in_tree() {
    (cd "$1" && grep -rIoE "${@:2}" --exclude-dir={.git,build,"${BUILD##*/}"} --exclude=docs.bats)
}

# anchors FILE: those that GitHub makes of its headings.
anchors() {
    awk '/^```/ { in_code = !in_code }
         !in_code && sub(/^#+ /, "") { gsub(/[^[:alnum:]_ -]/, ""); gsub(/ /, "-"); print tolower($0) }' "$1"
}

# resolves PATH[#ANCHOR]
resolves() {
    local path=${1%%#*}
    [[ -e $path ]] && { [[ $1 != *'#'* ]] || grep -qxF -- "${1#*#}" <(anchors "$path"); }
}

# broken_links DIRECTORY: prints them, and fails if it finds no link at all.
broken_links() {
    local links file link
    links=$(in_tree "$1" --include='*.md' '\]\([^):]+\)') || return
    while IFS=: read -r file link; do
        link=${link:2:-1}
        [[ $link != '#'* ]] || link=${file##*/}$link
        resolves "$1/$(dirname "$file")/$link" || echo "$file: $link"
    done <<<"$links"
}

# missing_pages DIRECTORY: the same for paths that start with "docs/", in any file.
missing_pages() {
    local paths file path
    paths=$(in_tree "$1" '\bdocs/[[:alnum:]_-]+\.[a-z]+(#[[:alnum:]_-]+)?') || return
    while IFS=: read -r file path; do
        resolves "$1/$path" || echo "$file: $path"
    done <<<"$paths"
}

@test "every relative link and anchor in the Markdown files resolves" {
    assert_no_output broken_links "$SOURCE"
}

@test "every page of the manual that a file names exists" {
    assert_no_output missing_pages "$SOURCE"
}

@test "those checks find a missing page and a missing heading" {
    mkdir docs
    printf '%s\n' '# A (first) page' '[1](#a-first-page) [2](#gone) [3](gone.md) [4](../main.c)' \
        '[5](https://example.org/gone.md)' >docs/page.md
    echo '/* See docs/page.md#a-first-page, docs/page.md#gone and docs/gone.md. */' >main.c
    assert_equal "$(broken_links .)" $'docs/page.md: page.md#gone\ndocs/page.md: gone.md'
    assert_equal "$(missing_pages .)" $'main.c: docs/page.md#gone\nmain.c: docs/gone.md'
}
