"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const filters = document.getElementById("filters");
const query = document.getElementById("query");
const place = document.getElementById("place");
const findings = all(".finding").map((element) => ({ element, text: null }));

// Text is gathered on the first search, so that a large report opens at once.
function matches(finding, words) {
  if (words.length === 0) return true;
  finding.text ??= finding.element.textContent.toLowerCase();
  return words.every((word) => finding.text.includes(word));
}

function filter() {
  const words = query.value.toLowerCase().split(/\s+/).filter(Boolean);
  const kinds = all(".kinds :checked").map((box) => box.value);
  for (const finding of findings) {
    const data = finding.element.dataset;
    finding.element.hidden = !(
      (kinds.length === 0 || kinds.includes(data.kind)) &&
      (place.value === "" || place.value === data.place) &&
      matches(finding, words)
    );
  }
  for (const section of all(".findings")) {
    section.hidden = !section.querySelector(".finding:not([hidden])");
  }
  document.getElementById("nothing").hidden = findings.some(({ element }) => !element.hidden);
}

// Where the clipboard is off limits, as on plain HTTP, the text stays selected.
async function copy(button) {
  const code = button.nextElementSibling;
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function reveal() {
  const linked = document.querySelector(".finding:target");
  if (linked) linked.open = true;
}

filters?.addEventListener("input", filter);
filters?.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", ({ target }) => {
  if (target.matches(".copy")) copy(target);
  if (target.matches(".pick") && filters) {
    place.value = place.value === target.value ? "" : target.value;
    filter();
    filters.scrollIntoView();
  }
});
addEventListener("hashchange", reveal);
addEventListener("load", reveal);
