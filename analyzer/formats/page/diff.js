// The page of `pg_lockscope diff`. All times are nanoseconds lost per second.
"use strict";

{
    const data = pageData();

    /** @param {number} ns */
    const formatTime = (ns) => (ns ? formatDuration(ns) : "–");

    /** @param {number} before @param {number} after */
    function formatChange(before, after) {
        if (before === after) return "same";
        const sign = after > before ? "+" : "−";
        const size = Math.abs(after - before);
        const ratio = !before ? "new" : !after ? "gone" : sign + formatShare(size, before);
        return `${sign}${formatDuration(size)} (${ratio})`;
    }

    /** @param {number} strength from -1, for the largest shrinkage, to 1 */
    function changeColor(strength) {
        const saturation = Math.round(90 * Math.sqrt(Math.min(Math.abs(strength), 1)));
        return `hsl(${strength > 0 ? 4 : 215} ${saturation}% var(--frame-lightness))`;
    }

    /** @param {string} title @param {string} figure @param {string} detail */
    function tile(title, figure, detail) {
        const small = element("span", { className: "muted" }, detail);
        return element("div", { className: "tile" }, title, element("strong", {}, figure), small);
    }

    /** @param {string} title @param {any} side */
    function sideTile(title, side) {
        const server = `PostgreSQL ${side.server_version} on ${side.host}`;
        const detail = `${side.trace}: ${formatDuration(side.duration_ns)} of ${server}`;
        return tile(title, formatDuration(side.ns_per_s), detail);
    }

    function addHeader() {
        const change = formatChange(data.before.ns_per_s, data.after.ns_per_s);
        document.body.append(
            element("h1", {}, document.title),
            element(
                "div",
                { className: "tiles" },
                sideTile("Before: time lost per second", data.before),
                sideTile("After: time lost per second", data.after),
                tile("Change", change, "time lost per second"),
            ),
        );
        for (const note of data.notes) document.body.append(element("p", { className: "note" }, note));
    }

    function addLocks() {
        const headings = ["Lock", "Change", "Before", "After", "p99 before", "p99 after"];
        const cells = headings.map((heading) => element("th", {}, heading));
        const table = element("table", {}, element("tr", {}, ...cells));
        for (const lock of data.locks) {
            const [before, after] = [lock.before_ns_per_s, lock.after_ns_per_s];
            const change = element("td", {}, formatChange(before, after));
            change.style.color = "inherit";
            const strength = lock.change_ns_per_s / Math.abs(data.locks[0].change_ns_per_s);
            if (Math.abs(strength) >= 0.01) change.style.background = changeColor(strength);
            const times = [before, after, lock.before_p99_ns, lock.after_p99_ns];
            const rest = times.map((ns) => element("td", {}, formatTime(ns)));
            table.append(element("tr", {}, element("td", {}, lock.lock ?? "[unknown]"), change, ...rest));
        }
        const section = addSection("locks", "Locks", "Time lost per second, largest change first.");
        section.append(element("div", { className: "scrolls" }, table));
    }

    /** With the widths of one side alone, a stack that only the other has could not be seen. */
    const widths = {
        "Width: the larger side": Math.max,
        "Width: before": (/** @type {number} */ before) => before,
        "Width: after": (/** @type {number} */ _, /** @type {number} */ after) => after,
    };

    /** @param {(before: number, after: number) => number} widthOf */
    function buildTree(widthOf) {
        /** @type {Frame} */
        const root = { name: "all", value: 0, children: [], before: 0, after: 0 };
        for (const [path, before, after] of data.paths)
            for (const frame of addStack(root, path.split(";"), widthOf(before, after))) {
                frame.before = (frame.before ?? 0) + before;
                frame.after = (frame.after ?? 0) + after;
            }
        return root;
    }

    function addFlame() {
        const section = addSection("stacks", "Stacks", "Red grew, blue shrank, grey stayed.");
        const flame = new Flame(section, {
            describe: ({ name, before, after }) => [
                name,
                `${formatTime(before)} before, ${formatTime(after)} after, per second`,
                formatChange(before, after),
            ],
            color: ({ before, after }) => changeColor((after - before) / (Math.max(before, after) || 1)),
        });
        const options = Object.keys(widths).map((name) => element("option", {}, name));
        const draw = () => flame.show(buildTree(Object.values(widths)[choice.selectedIndex]));
        const choice = element("select", { ariaLabel: "Width", onchange: draw }, ...options);
        flame.tools.append(choice);
        draw();
    }

    addHeader();
    addLocks();
    addFlame();
}
