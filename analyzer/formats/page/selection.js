// The report's data, and its sums for the chosen lock and time range.
"use strict";

/**
 * A Series is the number of its first bucket, then its values. A Name is a place in `names`.
 * @typedef {number[]} Series
 * @typedef {number} Name
 * @typedef {{number: number, from_ns: number, to_ns: number, counts: Series, ns: Series}} Band
 * @typedef {{lock: number, frames: Name[], ns: Series}} Stack
 *
 * @typedef {object} LockData
 * @property {Name} name
 * @property {string} kind
 * @property {number} p50_ns
 * @property {number} p99_ns
 * @property {number} max_ns
 * @property {Band[]} bands
 * @property {Record<string, [Name, number][]>} aspects the heaviest of each, with their time
 *
 * @typedef {object} Finding
 * @property {string} title
 * @property {?string} subject
 * @property {number} wait_ns
 * @property {string} pattern
 * @property {string[]} evidence
 * @property {?string} database
 * @property {string} confirm
 * @property {string} expect
 * @property {string} remedy
 * @property {string} caution
 *
 * @typedef {object} ReportData
 * @property {string} host
 * @property {string} server_version
 * @property {number} cpus
 * @property {number} unix_time_ns
 * @property {number} since_ns where in the recording the other times count from
 * @property {number} span_ns
 * @property {number} duration_ns the span without its gaps
 * @property {number} active_ns
 * @property {number} locked_ns
 * @property {boolean} not_a_lock_problem
 * @property {number} buckets
 * @property {number} bucket_ns
 * @property {string[]} names
 * @property {string[]} notes
 * @property {Finding[]} findings
 * @property {LockData[]} locks by falling time
 * @property {Stack[]} waiters
 * @property {Stack[]} holders
 * @property {{from_ns: number, to_ns: number}[]} checkpoints
 * @property {{from_ns: number, to_ns: number}[]} gaps
 * @property {{after_ns: number, text: string}[]} strategies
 *
 * @typedef {{from_ns: number, to_ns: number, count: number, ns: number}} BandSum
 * @typedef {{count: number, ns: number, bands: BandSum[]}} Sums
 */

/** @type {ReportData} */
const report = pageData();

const COLORED_LOCKS = 6;

/** `from` and `to` number buckets of time; `to` is the first one after the range. */
const chosen = { lock: /** @type {?number} */ (null), from: 0, to: report.buckets };

function isWholeRange() {
    return chosen.from === 0 && chosen.to === report.buckets;
}

/** @param {number} bucket @returns {number} when it starts */
function edgeNs(bucket) {
    return Math.min(bucket * report.bucket_ns, report.span_ns);
}

/** @param {number} lock */
function lockName(lock) {
    return report.names[report.locks[lock].name];
}

/** @param {number} lock */
function lockColorName(lock) {
    return `series-${lock < COLORED_LOCKS ? lock : "rest"}`;
}

/** @param {number} lock */
function lockColor(lock) {
    return `var(--${lockColorName(lock)})`;
}

/** @param {number} lock */
function isShown(lock) {
    return chosen.lock === null || chosen.lock === lock;
}

function shownLocks() {
    return [...report.locks.keys()].filter(isShown);
}

/** @param {Series} series */
function sumOf(series, from = chosen.from, to = chosen.to) {
    const first = series[0];
    const end = Math.min(to, first + series.length - 1);
    let sum = 0;
    for (let bucket = Math.max(from, first); bucket < end; bucket++)
        sum += series[bucket - first + 1];
    return sum;
}

/** @param {number[]} locks @returns {Sums} with the bands by rising length */
function sumLocks(locks, from = chosen.from, to = chosen.to) {
    /** @type {BandSum[]} */
    const bands = [];
    const sums = { count: 0, ns: 0 };
    for (const { number, from_ns, to_ns, ...band } of locks.flatMap((i) => report.locks[i].bands)) {
        const count = sumOf(band.counts, from, to);
        const ns = sumOf(band.ns, from, to);
        if (!count && !ns) continue;
        for (const sum of [sums, (bands[number] ??= { from_ns, to_ns, count: 0, ns: 0 })]) {
            sum.count += count;
            sum.ns += ns;
        }
    }
    return { ...sums, bands: bands.filter(Boolean) };
}

/**
 * @param {Sums} sums
 * @param {number} percent
 * @returns {BandSum | undefined} the band that holds that percentile
 */
function percentileBand(sums, percent) {
    let rank = Math.max(1, Math.ceil((sums.count * percent) / 100));
    return sums.bands.find((band) => (rank -= band.count) <= 0);
}

/**
 * A stack ends in its lock, whose frame has the field `lock`.
 * @param {Stack[]} stacks
 * @param {boolean} fromLock whether to turn the stacks round
 */
function stackTree(stacks, fromLock) {
    /** @type {Frame} */
    const root = { name: "all", value: 0, children: [] };
    for (const stack of stacks) {
        const ns = isShown(stack.lock) ? sumOf(stack.ns) : 0;
        if (!ns) continue;
        const names = [...stack.frames.map((name) => report.names[name]), lockName(stack.lock)];
        const path = addStack(root, fromLock ? names.reverse() : names, ns);
        path[fromLock ? 1 : names.length].lock = stack.lock;
    }
    return root;
}
