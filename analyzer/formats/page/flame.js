// A flame graph with zoom and search.
"use strict";

/**
 * A frame's value includes its children's. Pages may give frames more fields.
 * @typedef {{name: string, value: number, children: Frame[], [field: string]: any}} Frame
 * @typedef {object} FlameStyle
 * @property {(frame: Frame, root: Frame) => string[]} describe the lines of a frame's tooltip
 * @property {(frame: Frame) => string} color for CSS, as a ground for the page's text colour
 */

/**
 * Adds a stack to a tree.
 * @param {Frame} root
 * @param {string[]} names from the root outwards
 * @param {number} value
 * @returns {Frame[]} the frames that it went through, the root first
 */
function addStack(root, names, value) {
    const path = [root];
    for (const name of names) {
        const parent = path[path.length - 1];
        let frame = (parent.childByName ??= new Map()).get(name);
        if (!frame) {
            frame = { name, value: 0, children: [] };
            parent.childByName.set(name, frame);
            parent.children.push(frame);
        }
        path.push(frame);
    }
    for (const frame of path) frame.value += value;
    return path;
}

class Flame {
    /** @param {HTMLElement} section from addSection @param {FlameStyle} style */
    constructor(section, style) {
        this.style = style;
        /** @type {Frame} */
        this.root = { name: "", value: 0, children: [] };
        this.hangs = false;
        this.matched = element("output");
        this.search = element("input", {
            type: "search",
            placeholder: "Search frames",
            ariaLabel: "Search frames",
            oninput: () => this.highlight(),
        });
        const reset = element("button", { onclick: () => this.chart?.resetZoom() }, "Reset zoom");
        this.tools = element("div", { className: "tools" }, this.matched, this.search, reset);
        section.firstElementChild?.append(this.tools);
        this.canvas = section.appendChild(element("div", { className: "flame" }));
        redrawOnChange(this.canvas, () => this.show(this.root, this.hangs));
    }

    /** @param {Frame} root @param {boolean} hangs whether the root is at the top */
    show(root, hangs = false) {
        this.root = root;
        this.hangs = hangs;
        this.chart = root.value ? this.newChart() : null;
        this.canvas.replaceChildren();
        this.canvas.classList.toggle("hangs", hangs);
        if (this.chart) {
            d3.select(this.canvas).datum(root).call(this.chart);
        } else {
            this.canvas.append(element("p", { className: "empty" }, "Nothing to show."));
        }
        if (this.search.value) this.highlight();
    }

    newChart() {
        /** @typedef {{data: Frame, highlight: boolean}} Cell */
        const tip = Object.assign(() => {}, {
            show: (/** @type {MouseEvent} */ event, /** @type {Cell} */ cell) =>
                tooltip.show(event, this.style.describe(cell.data, this.root)),
            hide: () => tooltip.hide(),
        });
        return flamegraph
            .default()
            .width(this.canvas.clientWidth)
            .cellHeight(18)
            .minFrameSize(2)
            .transitionDuration(0)
            .resetHeightOnZoom(true)
            .inverted(this.hangs)
            .sort(true)
            .tooltip(tip)
            .setSearchMatch((/** @type {Cell} */ cell) => this.matches(cell.data))
            .setColorMapper((/** @type {Cell} */ cell) =>
                cell.highlight ? "var(--match)" : this.style.color(cell.data),
            );
    }

    /**
     * Plain text, not a pattern: frames have names like "postgres+0x1a".
     * @param {Frame} frame
     */
    matches(frame) {
        const term = this.search.value.trim().toLowerCase();
        return term !== "" && frame !== this.root && frame.name.toLowerCase().includes(term);
    }

    /** @param {Frame} frame @returns {number} */
    matchedValue(frame) {
        if (this.matches(frame)) return frame.value;
        return frame.children.reduce((sum, child) => sum + this.matchedValue(child), 0);
    }

    highlight() {
        const term = this.search.value.trim();
        this.chart?.search(term);
        this.matched.value =
            term && `${formatShare(this.matchedValue(this.root), this.root.value)} matched`;
    }
}
