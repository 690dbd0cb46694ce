"use strict";
const collator = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const isNumber = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const sign = (before ? before === "ascending" : isNumber) ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
  const body = heading.closest("table").tBodies[0];
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: isNumber ? parseFloat(cell.dataset.value) : cell.textContent };
  });
  // Unknown numbers come last either way.
  const byNumber = (a, b) => isNaN(a.key) - isNaN(b.key) || sign * (a.key - b.key) || 0;
  keyed.sort(isNumber ? byNumber : (a, b) => sign * collator.compare(a.key, b.key));
  body.append(...keyed.map((entry) => entry.row));
}

function filterBy(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const row of input.parentNode.querySelector("tbody").rows) {
    const text = row.textContent.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

function centre(sheet) {
  const picture = sheet.querySelector(".picture");
  const [view, box] = [picture, sheet.querySelector(".hottest")].map((each) => each.getBoundingClientRect());
  picture.scrollLeft += box.x + box.width / 2 - view.x - view.width / 2;
  if (box.top < view.top || box.bottom > view.bottom) picture.scrollTop += box.y - view.y - view.height / 2;
}

// The target is a box of the graph, or a step of the trail above it.
function choose(diagram, target) {
  const sheets = diagram.querySelectorAll(".sheet");
  const sheet = sheets[target.dataset.sheet];
  diagram.querySelector(".lit")?.classList.remove("lit");
  diagram.querySelector(".chosen").textContent = target.querySelector("title")?.textContent.replaceAll("\n", " · ") ?? "";
  if (!sheet) return target.classList.add("lit");
  for (const other of sheets) other.hidden = other !== sheet;
  centre(sheet);
  sheet.querySelector(".trail b").focus();
}

for (const diagram of document.querySelectorAll(".diagram")) {
  centre(diagram.querySelector(".sheet"));
  diagram.addEventListener("click", (event) => {
    const target = event.target.closest(".target, button");
    if (target) choose(diagram, target);
  });
  diagram.addEventListener("keydown", (event) => {
    if (!event.target.matches(".target") || !["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    choose(diagram, event.target);
  });
}
for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
for (const input of document.querySelectorAll("input")) input.addEventListener("input", () => filterBy(input));
