"use strict";

// The address holds the page's state. Its fragment is either an element's ID or
// the filters, as in #q=spot&cluster=prod&kind=high. A query string would break
// a signed URL.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const [filters, query, place, clear, count] = ["filters", "query", "place", "clear", "count"].map((id) => document.getElementById(id));
const kinds = all(".kinds input");
const findings = all(".finding").map((element) => ({ element, count: Number(element.dataset.count) }));
const hits = globalThis.Highlight ? new Highlight() : new Set();
CSS.highlights?.set("hit", hits);

// Text is gathered on the first search, so that a large report opens at once.
function gatherText(finding) {
  const walker = document.createTreeWalker(finding.element, NodeFilter.SHOW_TEXT);
  finding.nodes = [];
  while (walker.nextNode()) {
    if (!walker.currentNode.parentElement.matches(".copy, .link")) finding.nodes.push(walker.currentNode);
  }
  finding.text = finding.nodes.map((node) => node.data).join("");
}

function matches(finding, words) {
  if (words.length > 0 && !finding.nodes) gatherText(finding);
  return words.every((word) => word.test(finding.text));
}

// locate turns the offset of a character in a finding's text into a node and an offset in it.
function locate(finding, offset) {
  for (const node of finding.nodes) {
    if (offset < node.length) return [node, offset];
    offset -= node.length;
  }
}

// unfold opens whatever hides an element, and returns what it opened.
function unfold(element) {
  const opened = [];
  for (let child = element; child.parentElement; child = child.parentElement) {
    const parent = child.parentElement;
    if (parent.matches("details:not([open])") && !child.matches("summary")) {
      parent.open = true;
      opened.push(parent);
    }
  }
  return opened;
}

let openedBySearch = [];

// Scrolling a block of code to its hit forces a layout, which takes minutes for
// thousands of findings. So each waits until the reader comes near it.
const hitsInCode = new Map();
const nearViewport = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting || !hitsInCode.has(target)) continue;
    nearViewport.unobserve(target);
    scrollCodeTo(...hitsInCode.get(target));
  }
}, { rootMargin: "100%" });

// showHits marks the first hit of each word in each finding, and brings it into view.
function showHits(shown, words) {
  for (const details of openedBySearch) details.open = false;
  openedBySearch = [];
  hits.clear();
  hitsInCode.clear();
  nearViewport.disconnect();
  for (const finding of shown) {
    for (const word of words) {
      const hit = word.exec(finding.text);
      const [first, start] = locate(finding, hit.index);
      const [last, end] = locate(finding, hit.index + hit[0].length - 1);
      hits.add(new StaticRange({ startContainer: first, startOffset: start, endContainer: last, endOffset: end + 1 }));
      openedBySearch.push(...unfold(first.parentElement));
      if (first.parentElement.matches("pre")) {
        hitsInCode.set(finding.element, [first, start]);
        nearViewport.observe(finding.element);
      }
    }
  }
}

function scrollCodeTo(node, offset) {
  const code = node.parentElement;
  const range = new Range();
  range.setStart(node, offset);
  range.setEnd(node, offset + 1);
  code.scrollTop += range.getBoundingClientRect().top - code.getBoundingClientRect().top - 60;
}

function applyFilters() {
  const words = query.value.split(/\s+/).filter(Boolean).map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
  const chosen = kinds.filter((box) => box.checked).map((box) => box.value);
  const found = findings.filter((finding) => matches(finding, words));
  const shown = new Set(found.filter(({ element: { dataset } }) =>
    (chosen.length === 0 || chosen.includes(dataset.kind)) && (place.value === "" || place.value === dataset.place)));

  for (const finding of findings) finding.element.hidden = !shown.has(finding);
  for (const section of all(".findings")) section.hidden = !section.querySelector(".finding:not([hidden])");
  for (const cluster of all(".cluster")) cluster.hidden = cluster.dataset.place !== place.value;
  showHits(shown, words);

  const total = (list) => [...list].reduce((sum, finding) => sum + finding.count, 0);
  const elsewhere = words.length > 0 ? total(found) - total(shown) : 0;
  count.textContent = `Showing ${total(shown)} of ${total(findings)} findings` +
    (elsewhere > 0 ? `; the other filters hide ${elsewhere} that the search found` : "");
}

// A run of keystrokes makes one entry in the history, and any other change its own.
let isTyping = false;

function saveFilters(byTyping) {
  const state = new URLSearchParams();
  if (query.value) state.set("q", query.value);
  if (place.value) state.set("cluster", place.value);
  for (const box of kinds) if (box.checked) state.append("kind", box.value);
  applyFilters();
  history[byTyping && isTyping ? "replaceState" : "pushState"](null, "", `#${state}`);
  isTyping = byTyping;
}

function setFilters(state) {
  query.value = state.get("q") ?? "";
  place.value = state.get("cluster") ?? "";
  if (place.selectedIndex < 0) place.value = "";
  for (const box of kinds) box.checked = state.getAll("kind").includes(box.value);
}

function jumpTo(element) {
  const focusable = element.querySelector(":scope > summary") ?? element;
  if (element.matches("details")) element.open = true;
  else element.tabIndex = -1;
  unfold(element);
  element.scrollIntoView();
  focusable.focus({ preventScroll: true });
}

// An ID in the address sets no filter, so no filter can hide what it links to.
function followAddress() {
  const fragment = location.hash.slice(1);
  const focused = document.activeElement;
  isTyping = false;
  setFilters(new URLSearchParams(fragment));
  applyFilters();
  const linked = document.getElementById(fragment) ?? document.querySelector(".cluster:not([hidden])");
  if (linked) jumpTo(linked);
  else if (focused.closest("[hidden]")) query.focus({ preventScroll: true });
}

// Where the clipboard is off limits, as on plain HTTP, the text is selected instead.
async function copy(button) {
  const code = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.focus();
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function measureFilterBar() {
  const height = getComputedStyle(filters).position === "sticky" ? filters.offsetHeight : 0;
  document.documentElement.style.setProperty("--bar", `${height}px`);
}

filters.addEventListener("input", ({ target }) => saveFilters(target === query));
filters.addEventListener("submit", (event) => event.preventDefault());
clear.addEventListener("click", () => {
  setFilters(new URLSearchParams());
  saveFilters(false);
});
document.addEventListener("click", ({ target }) => {
  if (target.matches(".copy")) copy(target);
  // A link to the present address raises no hashchange.
  if (target.matches("a") && target.hash === location.hash) followAddress();
});
addEventListener("hashchange", followAddress);

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = all("details:not([open])");
  for (const details of openedForPrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of openedForPrint) details.open = false;
});

new ResizeObserver(measureFilterBar).observe(filters);
measureFilterBar();
// Any earlier, and the browser's own jump to the fragment would take the focus away.
addEventListener("load", followAddress);
