# shellcheck shell=bash
# Drives a headless Chromium through the DevTools protocol, on pipes.

# browser_open PAGE: skips the test if there is no Chromium. All that the page logs goes to ./console.
browser_open() {
    local chromium flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
        --disable-background-networking --disable-component-update --disable-dev-shm-usage
        --host-resolver-rules='MAP * ~NOTFOUND' --remote-debugging-pipe --user-data-dir="$PWD/browser")
    chromium=$(command -v chromium) || skip "no chromium is on PATH"
    [[ $chromium != /snap/* ]] || skip "a snap's chromium cannot read the scratch directory"
    ((EUID != 0)) || flags+=(--no-sandbox)
    mkfifo commands replies
    HOME=$PWD "$chromium" "${flags[@]}" about:blank 3<commands 4>replies &>browser.out &
    BROWSER=$! BROWSER_SESSION='' BROWSER_CALLS=0
    exec {BROWSER_IN}>commands {BROWSER_OUT}<replies
    : >console

    devtools Target.createTarget '{"url": "about:blank"}'
    devtools Target.attachToTarget "$(jq -c '.result + {flatten: true}' <<<"$REPLY")"
    BROWSER_SESSION=",\"sessionId\":$(jq .result.sessionId <<<"$REPLY")"
    devtools Runtime.enable
    devtools Log.enable
    devtools Emulation.setDeviceMetricsOverride \
        '{"width": 1280, "height": 2600, "deviceScaleFactor": 1, "mobile": false}'
    devtools Page.navigate "{\"url\": \"file://$(realpath "$1")\"}"
    wait_until page_has 'location.protocol == "file:" && document.readyState == "complete"'
}

# Chromium ends when its pipe does.
browser_close() {
    [[ ${BROWSER:-} ]] || return 0
    exec {BROWSER_IN}>&- {BROWSER_OUT}<&-
    wait "$BROWSER" || true
}

teardown() {
    browser_close
    test_teardown
}

# devtools METHOD [PARAMETERS]: sets REPLY.
devtools() {
    printf '{"id":%d,"method":"%s","params":%s%s}\0' $((++BROWSER_CALLS)) "$1" "${2:-"{}"}" \
        "$BROWSER_SESSION" >&"$BROWSER_IN"
    while read -r -d '' -t 60 -u "$BROWSER_OUT"; do
        case $REPLY in
        "{\"id\":$BROWSER_CALLS,\"result\""*) return ;;
        '{"id"'*) break ;;
        '{"method":"Log.'* | '{"method":"Runtime.exception'* | '{"method":"Runtime.console'*)
            echo "$REPLY" >>console ;;
        esac
    done
    echo "$1 failed: $REPLY" >&2
    return 1
}

# page_value EXPRESSION: sets VALUE to its JSON, once the page has been painted.
page_value() {
    devtools Runtime.evaluate "$(jq -nc --arg code "$1" '{returnByValue: true, awaitPromise: true,
        expression: "new Promise(requestAnimationFrame).then(() => (\($code)))"}')"
    VALUE=$(jq -c '.result | .exceptionDetails // .result.value' <<<"$REPLY")
}

page_has() {
    page_value "$1" && [[ $VALUE == true ]]
}

# assert_page EXPRESSION EXPECTED_JSON
assert_page() {
    page_value "$1"
    assert_equal "$VALUE" "$2"
}

# assert_drawn EXPRESSION: it is true once the flame graphs' transitions, which d3 keeps in their
# elements, have ended.
assert_drawn() {
    wait_until page_has '![...document.querySelectorAll("svg, svg *")].some(each => each.__transition)'
    assert_page "$1" true
}

# mouse EVENT SELECTOR [FRACTION of the element's width]
mouse() {
    page_value "(box => ({x: box.x + box.width * ${3:-0.5}, y: box.y + box.height / 2}))(
        document.querySelector('$2').getBoundingClientRect())"
    devtools Input.dispatchMouseEvent "{\"type\":\"mouse$1\",\"button\":\"left\",\"clickCount\":1,${VALUE#\{}"
}

# drag SELECTOR FROM_FRACTION TO_FRACTION
drag() {
    mouse Moved "$1" "$2"
    mouse Pressed "$1" "$2"
    mouse Moved "$1" "$3"
    mouse Released "$1" "$3"
}

click() {
    drag "$1" 0.5 0.5
}
