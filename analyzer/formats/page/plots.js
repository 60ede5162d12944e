// The report's timeline and histograms.
"use strict";

/** @typedef {import("../../../third_party/uplot/uPlot")} Plot */
/** @typedef {import("../../../third_party/uplot/uPlot").Axis} Axis */
/** @typedef {import("../../../third_party/uplot/uPlot").Options} PlotOptions */

const NS_PER_S = 1e9;
const MARK_ROW_PX = 18;

/** @param {Axis} more @returns {Axis} */
function themedAxis(more) {
    return {
        stroke: themeColor("muted"),
        font: `12px ${getComputedStyle(document.body).fontFamily}`,
        grid: { stroke: themeColor("line"), width: 1 },
        ticks: { show: false },
        ...more,
    };
}

/** @type {WeakMap<HTMLElement, Plot>} */
const plotIn = new WeakMap();

/**
 * Replaces the plot in `parent`.
 * @param {HTMLElement} parent
 * @param {Omit<PlotOptions, "width">} options
 * @param {number[][]} columns
 * @param {(x: number) => string[]} describe the tooltip at a place on the x axis
 */
function drawPlot(parent, options, [xs, ...ys], describe) {
    plotIn.get(parent)?.destroy();
    const cursor = { y: false, points: { show: false }, ...options.cursor };
    const all = { ...options, cursor, width: parent.clientWidth, legend: { show: false } };
    const plot = new uPlot(all, [xs, ...ys], parent);
    plot.over.onmousemove = (event) =>
        tooltip.show(event, describe(plot.posToVal(event.offsetX, "x")));
    plot.over.onmouseleave = () => tooltip.hide();
    plotIn.set(parent, plot);
    return plot;
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
    return Math.max(least, Math.min(value, most));
}

/** @param {number} ns from the start @returns {number} as --since and --until count */
function offsetSeconds(ns) {
    return (report.since_ns + ns) / NS_PER_S;
}

/** @param {number} ns from the start */
function formatOffset(ns) {
    return `${Number(offsetSeconds(ns).toFixed(3))} s`;
}

/** @param {number} ns from the start @returns {string} "2024-05-06 07:08:09 UTC" */
function formatMoment(ns) {
    const moment = new Date((report.unix_time_ns + ns) / 1e6);
    return `${moment.toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/** @param {number} from @param {number} to @returns {number} of the time between these buckets */
function recordedNs(from, to) {
    const [fromNs, toNs] = [edgeNs(from), edgeNs(to)];
    const missing = report.gaps.map((gap) => Math.min(toNs, gap.to_ns) - Math.max(fromNs, gap.from_ns));
    return missing.reduce((ns, gapNs) => ns - Math.max(0, gapNs), toNs - fromNs);
}

/** @param {number} ns of waiting @param {number} from @param {number} to */
function meanWaiting(ns, from, to) {
    const recorded = to - from === report.buckets ? report.duration_ns : recordedNs(from, to);
    return recorded ? ns / recorded : 0;
}

/** @param {number} mean */
function formatMean(mean) {
    return mean >= 100 ? formatCount(mean) : mean.toFixed(mean >= 10 ? 1 : 2);
}

/** The heaviest locks each have a layer of the timeline, and the rest share one. */
function timelineLayers() {
    const locks = shownLocks();
    const groups = locks.slice(0, COLORED_LOCKS).map((lock) => [lock]);
    if (locks.length > COLORED_LOCKS) groups.push(locks.slice(COLORED_LOCKS));
    return groups.map((group) => ({
        name: group.length > 1 ? `${group.length} more` : lockName(group[0]),
        color: themeColor(lockColorName(group[0])),
        means: Array.from({ length: report.buckets }, (_, bucket) =>
            meanWaiting(sumLocks(group, bucket, bucket + 1).ns, bucket, bucket + 1),
        ),
    }));
}

/** @param {number} bucket @param {ReturnType<typeof timelineLayers>} layers */
function describeBucket(bucket, layers) {
    const [from, to] = [edgeNs(bucket), edgeNs(bucket + 1)];
    return [
        `${formatOffset(from)} to ${formatOffset(to)} (${formatMoment(from)})`,
        ...(recordedNs(bucket, bucket + 1) ? [] : ["Not recorded"]),
        ...layers
            .filter((layer) => layer.means[bucket])
            .map((layer) => `${formatMean(layer.means[bucket])} waiting for ${layer.name}`),
        ...report.checkpoints
            .filter((mark) => mark.from_ns < to && mark.to_ns >= from)
            .map((mark) => `Checkpoint from ${formatOffset(mark.from_ns)}`),
        ...report.strategies
            .filter((mark) => mark.after_ns >= from && mark.after_ns < to)
            .map((mark) => `Strategy: ${mark.text}`),
    ];
}

/**
 * Lays a box over a stretch of the timeline.
 * @param {Plot} plot
 * @param {string} className
 * @param {number} fromNs
 * @param {number} toNs
 */
function addOverlay(plot, className, fromNs, toNs, label = "") {
    const percent = (/** @type {number} */ ns) => `${(100 * ns) / (report.span_ns || 1)}%`;
    const box = element("div", { className: `overlay ${className}` }, element("span", {}, label));
    Object.assign(box.style, { left: percent(fromNs), width: percent(toNs - fromNs) });
    plot.over.append(box);
}

/** @param {Plot} plot */
function addMarks(plot) {
    for (const gap of report.gaps) addOverlay(plot, "gap", gap.from_ns, gap.to_ns, "not recorded");
    // A label may extend to the next mark of the same kind: checkpoint or strategy.
    report.checkpoints.forEach((mark, i) => {
        const next = report.checkpoints[i + 1]?.from_ns ?? report.span_ns;
        addOverlay(plot, "checkpoint", mark.from_ns, mark.to_ns);
        addOverlay(plot, "checkpoint-label", mark.from_ns, next, "checkpoint");
    });
    const times = [...new Set(report.strategies.map((mark) => mark.after_ns))];
    times.forEach((time, i) => {
        const marks = report.strategies.filter((mark) => mark.after_ns === time);
        const label = marks.map((mark) => mark.text).join(", ");
        addOverlay(plot, "strategy", time, times[i + 1] ?? report.span_ns, label);
    });
    if (isWholeRange()) return;
    addOverlay(plot, "unchosen", 0, edgeNs(chosen.from));
    addOverlay(plot, "unchosen", edgeNs(chosen.to), report.span_ns);
}

/**
 * @param {HTMLElement} parent
 * @param {ReturnType<typeof timelineLayers>} layers
 * @param {(from: number, to: number) => void} chooseRange
 */
function drawTimeline(parent, layers, chooseRange) {
    const edges = Array.from({ length: report.buckets + 1 }, (_, i) => offsetSeconds(edgeNs(i)));
    const last = report.buckets - 1;
    const bucketAt = (/** @type {number} */ seconds) =>
        clamp(Math.floor((seconds * NS_PER_S - report.since_ns) / report.bucket_ns), 0, last);

    // uPlot does not stack: each layer includes those below it, and is painted before them.
    let top = edges.map(() => 0);
    const tops = layers.map(({ means }) => (top = top.map((y, i) => y + means[Math.min(i, last)])));
    const series = layers.map(({ color }) => ({
        fill: color,
        width: 0,
        paths: uPlot.paths.stepped?.({ align: 1 }),
        points: { show: false },
    }));

    /** @param {Plot} plot */
    function onSelect(plot) {
        const { left, width } = plot.select;
        const [from, to] = [left, left + width].map((x) => bucketAt(plot.posToVal(x, "x")));
        if (width) queueMicrotask(() => chooseRange(from, to + 1));
    }
    const markRows = report.strategies.length ? 2 : report.checkpoints.length ? 1 : 0;
    const plot = drawPlot(
        parent,
        {
            height: 200 + markRows * MARK_ROW_PX,
            padding: [8 + markRows * MARK_ROW_PX, 16, 0, 0],
            scales: {
                x: { time: false, range: [edges[0], offsetSeconds(report.span_ns || 1)] },
                y: { range: (_plot, _least, most) => [0, most * 1.05 || 1] },
            },
            axes: [
                themedAxis({ size: 28, space: 80, values: (_, xs) => xs.map((x) => `${x} s`) }),
                themedAxis({ values: (_, ys) => ys.map(String) }),
            ],
            series: [{}, ...series.reverse()],
            cursor: { drag: { x: true, y: false, setScale: false, dist: 3 } },
            hooks: { setSelect: [onSelect] },
        },
        [edges, ...tops.reverse()],
        (seconds) => describeBucket(bucketAt(seconds), layers),
    );
    plot.over.ondblclick = () => chooseRange(0, report.buckets);
    addMarks(plot);
}

/**
 * Shows how the waits and their time divide by length.
 * @param {HTMLElement} parent
 * @param {Sums} sums
 */
function drawHistogram(parent, sums) {
    /** @type {BandSum[]} */
    const bands = [];
    for (const band of sums.bands) {
        const end = bands.at(-1)?.to_ns ?? band.from_ns;
        if (end < band.from_ns) bands.push({ from_ns: end, to_ns: band.from_ns, count: 0, ns: 0 });
        bands.push(band);
    }
    const edges = [...bands.map((band) => band.from_ns), bands.at(-1)?.to_ns ?? 0];
    const bars = (/** @type {-1 | 1} */ align, /** @type {string} */ color) => ({
        fill: themeColor(color),
        width: 0,
        paths: uPlot.paths.bars?.({ align, size: [0.42, 40] }),
        points: { show: false },
    });
    drawPlot(
        parent,
        {
            height: 220,
            padding: [8, 24, 0, 0],
            scales: {
                x: { time: false, range: [0, bands.length || 1] },
                y: { range: (_plot, _least, most) => [0, most * 1.05 || 100] },
            },
            axes: [
                themedAxis({
                    size: 28,
                    incrs: [1, 2, 3, 6, 12, 24],
                    values: (_, xs) => xs.map((x) => (x in edges ? formatDuration(edges[x]) : "")),
                }),
                themedAxis({ values: (_, ys) => ys.map((y) => `${y}%`) }),
            ],
            series: [{}, bars(-1, "series-rest"), bars(1, "accent")],
            cursor: { x: false, drag: { x: false, y: false } },
        },
        [
            bands.map((_, i) => i + 0.5),
            bands.map((band) => (100 * band.count) / (sums.count || 1)),
            bands.map((band) => (100 * band.ns) / (sums.ns || 1)),
        ],
        (x) => {
            const band = bands[clamp(Math.floor(x), 0, bands.length - 1)];
            if (!band) return ["No waits"];
            return [
                `${formatDuration(band.from_ns)} to ${formatDuration(band.to_ns)}`,
                `Waits: ${formatCount(band.count)} (${formatShare(band.count, sums.count)})`,
                `Time lost: ${formatDuration(band.ns)} (${formatShare(band.ns, sums.ns)})`,
            ];
        },
    );
}
