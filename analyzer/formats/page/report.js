// Lays the report out, and draws it again whenever a lock or a time range is chosen.
"use strict";

const WAITER_HUE = 12;
const HOLDER_HUE = 185;

/** @type {(() => void)[]} */
const views = [];

function drawViews() {
    tooltip.hide();
    // The page is shorter while its parts are replaced, which would make the browser scroll.
    const top = scrollY;
    for (const draw of views) draw();
    scrollTo(scrollX, top);
}

/** @param {Partial<typeof chosen>} change */
function choose(change) {
    Object.assign(chosen, change);
    drawViews();
}

/** @param {string} color */
function swatch(color) {
    const square = element("span", { className: "swatch" });
    square.style.background = color;
    return square;
}

/** @param {string} label @param {string} text @param {number} exact */
function tile(label, text, exact) {
    const value = element("data", { value: String(exact) }, element("strong", {}, text));
    const caption = element("p", { className: "muted" }, label);
    return element("div", { className: "tile" }, caption, value);
}

function addHeading() {
    const facts = [
        `PostgreSQL ${report.server_version}`,
        ...(report.cpus ? [`${report.cpus} CPU${report.cpus > 1 ? "s" : ""}`] : []),
        `${formatDuration(report.duration_ns)} from ${formatMoment(0)}`,
        "recorded by pg_lockscope",
    ];
    const notes = [...report.notes];
    if (report.not_a_lock_problem) notes.unshift("This is not a spinlock or LWLock problem.");
    document.body.append(
        element("h1", {}, document.title),
        element("p", { className: "muted" }, facts.join(" · ")),
        ...notes.map((note) => element("p", { className: "note" }, note)),
    );
}

function addFilters() {
    const bar = document.body.appendChild(element("nav", { id: "filters" }));
    const chip = (/** @type {string} */ text, /** @type {Partial<typeof chosen>} */ undo) =>
        element("button", { title: "Remove filter", onclick: () => choose(undo) }, `${text} ×`);
    views.push(() => {
        const range = `${formatOffset(edgeNs(chosen.from))} to ${formatOffset(edgeNs(chosen.to))}`;
        bar.replaceChildren(
            "Showing",
            chosen.lock === null ? " all locks " : chip(lockName(chosen.lock), { lock: null }),
            "over",
            isWholeRange() ? " the whole timeline" : chip(range, { from: 0, to: report.buckets }),
        );
    });
}

function addTiles() {
    const tiles = document.body.appendChild(element("div", { className: "tiles" }));
    views.push(() => {
        const { ns, count } = sumLocks(shownLocks());
        const mean = meanWaiting(ns, chosen.from, chosen.to);
        tiles.replaceChildren(
            tile("Time lost", formatDuration(ns), ns),
            tile("Waits", formatCount(count), count),
            tile("Mean processes waiting", formatMean(mean), mean),
        );
        // Activity is known only for all locks and the whole recording, not for a selection.
        if (report.active_ns && chosen.lock === null && isWholeRange()) {
            const share = formatShare(report.locked_ns, report.active_ns);
            tiles.append(tile("Share of active time", share, report.locked_ns / report.active_ns));
        }
    });
}

/** @param {string} term @param {(Node | string)[]} parts */
function definition(term, ...parts) {
    return [element("dt", {}, term), element("dd", {}, ...parts)];
}

/** @param {Finding} finding @param {number} rank */
function findingElement(finding, rank) {
    const paragraph = (/** @type {string} */ text) => element("p", {}, text);
    const title = finding.title + (finding.subject ? `: ${finding.subject}` : "");
    const share = formatShare(finding.wait_ns, sumLocks([...report.locks.keys()]).ns);
    const where = finding.database ? ` for database ${finding.database}` : "";
    const confirm = element(
        "details",
        {},
        element("summary", {}, `A query${where}`),
        element("pre", {}, finding.confirm),
        paragraph(finding.expect),
    );
    return element(
        "details",
        { className: "finding", open: rank === 0 },
        element("summary", {}, element("b", {}, title), ` · ${share} of the time lost`),
        element(
            "dl",
            {},
            ...definition("Pattern", finding.pattern),
            ...definition("Evidence", ...finding.evidence.map(paragraph)),
            ...definition("Remedy", finding.remedy),
            ...definition("Caution", finding.caution),
            ...definition("Confirm", confirm),
        ),
    );
}

function addFindings() {
    if (!report.findings.length) return;
    const section = addSection("findings", "Findings", "For all locks and the whole timeline.");
    section.append(...report.findings.map(findingElement));
}

function addTimeline() {
    const section = addSection("timeline", "Timeline", "Processes waiting. Drag to pick a range.");
    const plot = section.appendChild(element("div"));
    const legend = section.appendChild(element("div", { className: "legend" }));
    views.push(() => {
        const layers = timelineLayers();
        drawTimeline(plot, layers, (from, to) => choose({ from, to }));
        legend.replaceChildren(
            ...layers.map(({ color, name }) => element("span", {}, swatch(color), name)),
        );
    });
}

/**
 * For a range of time, only the histogram band of each wait is known, not its length.
 * @param {LockData} lock
 * @param {Sums} sums
 */
function lengthTexts(lock, sums) {
    if (isWholeRange()) return [lock.p50_ns, lock.p99_ns, lock.max_ns].map(formatDuration);
    return [percentileBand(sums, 50), percentileBand(sums, 99), sums.bands.at(-1)].map((band) =>
        band ? `≤ ${formatDuration(Math.min(band.to_ns, lock.max_ns))}` : "–",
    );
}

/** @param {number} lock @param {Sums} sums @param {number} allNs */
function lockRow(lock, sums, allNs) {
    const isChosen = chosen.lock === lock;
    const share = formatShare(sums.ns, allNs);
    const bar = element("div", { className: "bar" });
    Object.assign(bar.style, { width: share, background: lockColor(lock) });
    const cells = [
        element("button", { id: `lock-${lock}` }, swatch(lockColor(lock)), lockName(lock)),
        report.locks[lock].kind,
        bar,
        share,
        formatDuration(sums.ns),
        formatCount(sums.count),
        ...lengthTexts(report.locks[lock], sums),
    ];
    function onclick() {
        choose({ lock: isChosen ? null : lock });
        document.getElementById(`lock-${lock}`)?.focus({ preventScroll: true });
    }
    const row = element("tr", { className: isChosen ? "chosen" : "", onclick });
    row.append(...cells.map((cell) => element("td", {}, cell)));
    return row;
}

function addLocks() {
    const titles = ["Lock", "Kind", "", "Share", "Time lost", "Waits", "p50", "p99", "Longest"];
    const head = element("tr", {}, ...titles.map((title) => element("th", {}, title)));
    const body = element("tbody");
    const table = element("table", {}, element("thead", {}, head), body);
    const section = addSection("locks", "Locks", "By time lost. Click one to see it alone.");
    section.append(element("div", { className: "scrolls" }, table));
    views.push(() => {
        const rows = report.locks
            .map((_, lock) => ({ lock, sums: sumLocks([lock]) }))
            .filter(({ lock, sums }) => sums.bands.length || lock === chosen.lock)
            .sort((left, right) => right.sums.ns - left.sums.ns);
        const allNs = rows.reduce((ns, row) => ns + row.sums.ns, 0);
        body.replaceChildren(...rows.map(({ lock, sums }) => lockRow(lock, sums, allNs)));
    });
}

function addHistogram() {
    const section = addSection("lengths", "Latency", "By the length of a wait.");
    const plot = element("div");
    const legend = element(
        "div",
        { className: "legend" },
        element("span", {}, swatch("var(--series-rest)"), "share of the waits"),
        element("span", {}, swatch("var(--accent)"), "share of the time lost"),
    );
    section.append(plot, legend);
    views.push(() => drawHistogram(plot, sumLocks(shownLocks())));
    return section;
}

function addAspects() {
    const section = addSection("aspects", "", "Shares of its time, over the whole timeline.");
    const list = section.appendChild(element("dl"));
    views.push(() => {
        const lock = chosen.lock ?? 0;
        const lockNs = sumLocks([lock], 0, report.buckets).ns;
        /** @param {[Name, number]} entry */
        const line = ([name, ns]) =>
            element(
                "p",
                { title: report.names[name] },
                element("span", {}, formatShare(ns, lockNs)),
                element("code", {}, report.names[name]),
            );
        section.querySelector("h2")?.replaceChildren(lockName(lock));
        const aspects = Object.entries(report.locks[lock].aspects).filter(([, all]) => all.length);
        list.replaceChildren(
            ...aspects.flatMap(([term, all]) => definition(term, ...all.map(line))),
        );
    });
    return section;
}

/**
 * Frames without a name are grey.
 * @param {Frame} frame
 * @param {number} hue
 */
function frameColor(frame, hue) {
    if ("lock" in frame) return `color-mix(in srgb, ${lockColor(frame.lock)} 65%, var(--card))`;
    const hash = [...frame.name].reduce((sum, char) => (sum * 31 + char.charCodeAt(0)) % 997, 0);
    const isNameless = /^\[|\+0x|^all$/.test(frame.name);
    const saturation = isNameless ? "8%" : "var(--frame-saturation)";
    return `hsl(${hue + (hash % 30)} ${saturation} var(--frame-lightness))`;
}

/** @param {HTMLElement} section @param {Stack[]} stacks @param {number} hue */
function addFlame(section, stacks, hue) {
    const flame = new Flame(section, {
        color: (frame) => frameColor(frame, hue),
        describe: ({ name, value }, root) => [
            name,
            `${formatDuration(value)}, ${formatShare(value, root.value)} of the time shown`,
        ],
    });
    const fromLock = element("input", { type: "checkbox", onchange: draw });
    flame.search.before(element("label", {}, fromLock, " Start from the lock"));
    function draw() {
        flame.show(stackTree(stacks, fromLock.checked), fromLock.checked);
    }
    views.push(draw);
}

addHeading();
if (report.locks.length) {
    addFilters();
    addTiles();
    addFindings();
    addTimeline();
    addLocks();
    document.body.append(element("div", { className: "pair" }, addHistogram(), addAspects()));
    const ofWaiters = "Where they asked for the lock. Click to zoom.";
    const ofHolders = "Where they released it, by the wait that they caused.";
    addFlame(addSection("waiters", "Waiters", ofWaiters), report.waiters, WAITER_HUE);
    addFlame(addSection("holders", "Holders", ofHolders), report.holders, HOLDER_HUE);
    drawViews();
    redrawOnChange(document.body, drawViews);
} else {
    const message = "No waits are in this report.";
    document.body.append(element("section", { className: "empty" }, message));
}
