// What every page uses: its data, elements, and the formatting of numbers.
"use strict";

const darkScheme = matchMedia("(prefers-color-scheme: dark)");

/** What page_write was given. */
function pageData() {
    return JSON.parse(document.getElementById("data")?.textContent ?? "");
}

/**
 * Strings become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
function element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
}

/**
 * Appends a section to the page.
 * @param {string} id
 * @param {string} title
 * @param {string} explanation
 */
function addSection(id, title, explanation) {
    const heading = element("header", {}, element("h2", {}, title), element("p", {}, explanation));
    return document.body.appendChild(element("section", { id }, heading));
}

/** @param {string} name of a colour in page.css, without its dashes */
function themeColor(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {number} ns */
function formatDuration(ns) {
    const units = ["ns", "µs", "ms", "s"];
    let unit = 0;
    for (; Math.abs(ns) >= 999.5 && unit < units.length - 1; unit++) ns /= 1000;
    return `${Math.abs(ns) >= 100 ? formatCount(ns) : Number(ns.toPrecision(3))} ${units[unit]}`;
}

/** @param {number} count */
function formatCount(count) {
    return Math.round(count).toLocaleString("en-US");
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
    return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/**
 * Calls `draw` whenever the colours or the element's width change.
 * @param {HTMLElement} watched
 * @param {() => void} draw
 */
function redrawOnChange(watched, draw) {
    let width = watched.clientWidth;
    new ResizeObserver(() => {
        if (width !== watched.clientWidth) requestAnimationFrame(draw);
        width = watched.clientWidth;
    }).observe(watched);
    darkScheme.addEventListener("change", draw);
}

const tooltip = {
    box: document.body.appendChild(element("div", { className: "tooltip", hidden: true })),

    /** @param {{clientX: number, clientY: number}} at @param {string[]} lines title first */
    show(at, lines) {
        const gap = 14;
        this.box.replaceChildren(...lines.map((line) => element("div", {}, line)));
        this.box.hidden = false;
        const left = Math.min(at.clientX + gap, innerWidth - this.box.offsetWidth - 2 * gap);
        const below = at.clientY + gap + this.box.offsetHeight < innerHeight;
        const top = at.clientY + (below ? gap : -gap - this.box.offsetHeight);
        this.box.style.translate = `${Math.max(0, left)}px ${top}px`;
    },

    hide() {
        this.box.hidden = true;
    },
};
