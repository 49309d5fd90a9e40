"use strict";
// Text from the report reaches the page only as text nodes, never as markup.
const report = JSON.parse(document.getElementById("data").textContent);
const PAGE_ROWS = 200; // Rows are added as they are scrolled to, so size costs little.
const FEW_ROWS = 12;
const MOST_SLOTS = 200;
const MOST_FINDINGS = 500;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const metric = (title, name) => ({
  title,
  value: (kernel) => kernel.usage[name] ?? -1,
  text: (kernel) => kernel.marked[name] ?? String(kernel.usage[name] ?? "-"),
});
const columns = [
  {title: "Kernel", isText: true, value: (kernel) => kernel.stem + kernel.rest, text: (kernel) => (kernel.heads ? "" : kernel.stem) + kernel.rest},
  {title: "Arch", isText: true, value: (kernel) => kernel.arch},
  metric("Shared", "total_shared_bytes"),
  {
    title: "Dynamic",
    value: ({usage}) => usage.dynamic_shared_bytes ?? usage.dynamic_shared_likely_bytes ?? usage.dynamic_shared_min_bytes ?? -1,
    text: (kernel) => kernel.dynamic,
  },
  metric("Const", "const_bytes"),
  metric("Param", "param_bytes"),
  metric("Regs", "registers"),
  metric("Stack", "stack_bytes"),
  metric("Spills", "spill_store_bytes"),
  {title: "Occupancy", value: (kernel) => kernel.occupancy ?? -1, text: (kernel) => kernel.occupancy_text ?? "-"},
  {title: "File", isText: true, value: (kernel) => kernel.path.split("/").pop()},
].filter(isInformative);

// A table does without a file that every row has; a long one, without a figure that no row has.
function isInformative(column) {
  if (column.title === "Kernel" || column.title === "Arch") return true;
  const [text, ...others] = new Set(report.kernels.map(column.text ?? column.value));
  if (others.length > 0) return true;
  if (column.isText || text === "") return false;
  if (report.kernels.length <= FEW_ROWS || !["-", "0"].includes(text)) return true;
  document.getElementById("more").before(`${column.title}: ${text === "0" ? "0" : "unknown"} in every row. `);
  return false;
}

report.kernels.forEach((kernel, row) => {
  Object.assign(kernel, report.names[row]);
  kernel.findings = [];
  kernel.haystack = `${kernel.demangled} ${kernel.path} ${kernel.arch}`.toLowerCase();
});
for (const finding of report.findings) report.kernels[finding.row]?.findings.push(finding);

const body = document.querySelector("#kernels tbody");
const filter = document.getElementById("filter");
const more = document.getElementById("more");
// At first each template's rows stand together, and each kernel's architectures.
function grouped(kernels, key) {
  const groups = new Map();
  for (const kernel of kernels) groups.get(key(kernel))?.push(kernel) ?? groups.set(key(kernel), [kernel]);
  return [...groups.values()].flat();
}
const view = {ordered: grouped(grouped(report.kernels, (kernel) => kernel.demangled), (kernel) => kernel.stem), matching: [], shown: 0, chosen: null};

function findingLine(finding) {
  return element("p", "", element("b", finding.severity, `${finding.severity} `), finding.text,
                 element("span", "dim", ` ${finding.place}`));
}

function memoryMap(title, slots = []) {
  if (slots.length === 0) return [];
  const total = slots.at(-1).offset + slots.at(-1).size;
  const bar = element("div", "map");
  const table = element("table", "");
  let variables = 0;
  for (const slot of slots.slice(0, MOST_SLOTS)) {
    const isVariable = slot.kind === "variable";
    const piece = element("span", "");
    const swatch = element("span", "swatch");
    piece.style.background = swatch.style.background = isVariable ? `var(--slot${variables++ % 4})` : "var(--filler)";
    piece.style.flex = `${slot.size} 1 0`;
    piece.title = `${slot.name}: ${slot.size} bytes at ${slot.offset}`;
    bar.append(piece);
    table.append(element("tr", "",
      element("td", "text", swatch, slot.name, element("span", "dim", ` ${slot.reason}`)),
      element("td", "", `${slot.size}`), element("td", "dim", `at ${slot.offset}`)));
  }
  const rest = slots.length > MOST_SLOTS ? [element("p", "dim", `${slots.length - MOST_SLOTS} more are not drawn.`)] : [];
  return [element("h3", "", `${title}: ${total} bytes`), bar, table, ...rest];
}

// Each point of a curve holds from the one before it up to its own value.
function chart(title, points, current, occupancy) {
  const largest = points.at(-1)[0];
  const x = (value) => 34 + 120 * Math.min(value / largest, 1);
  const y = (share) => 92 - 84 * share;
  const svg = shape("svg", {viewBox: "-6 -2 170 128", role: "img", "aria-label": `Occupancy by ${title}`});
  for (const share of [0, 0.5, 1]) {
    svg.append(shape("line", {class: "grid", x1: x(0), x2: x(largest), y1: y(share), y2: y(share)}),
               shape("text", {x: 30, y: y(share) + 4, "text-anchor": "end"}, `${share * 100}%`));
  }
  const steps = points.map(([value, share]) => `V${y(share)}H${x(value)}`).join("");
  svg.append(shape("path", {class: "curve", d: `M${x(0)} ${y(points[0][1])}${steps}`}),
             shape("text", {x: x(0), y: 105}, "0"),
             shape("text", {x: x(largest), y: 105, "text-anchor": "end"}, `${largest}`),
             shape("text", {x: x(largest / 2), y: 120, "text-anchor": "middle"}, title));
  if (current !== undefined) svg.append(shape("circle", {cx: x(current), cy: y(occupancy), r: 4}));
  return svg;
}

function launchPart(kernel) {
  const curves = report.curves[kernel.curves];
  if (!curves) return [];
  return [element("h3", "", `Occupancy: ${kernel.occupancy_text}`), element("p", "", kernel.launch),
    element("div", "charts",
      chart("block size", curves.block, kernel.block, kernel.occupancy),
      chart("registers", curves.registers, kernel.usage.registers, kernel.occupancy),
      chart("shared bytes", curves.shared, kernel.usage.total_shared_bytes, kernel.occupancy))];
}

function choose(kernel, row) {
  view.chosen = kernel;
  body.querySelector(".chosen")?.classList.remove("chosen");
  row?.classList.add("chosen");
  document.getElementById("detail").replaceChildren(
    element("h2", "", kernel.demangled), element("p", "dim", `${kernel.arch}, ${kernel.path}`),
    ...kernel.findings.map(findingLine), ...kernel.gaps.map((gap) => element("p", "dim", gap)),
    ...[kernel.dynamic_note, ...kernel.launches].filter(Boolean).map((text) => element("p", "", text)),
    ...launchPart(kernel), ...memoryMap("Shared memory", kernel.shared),
    ...memoryMap("Parameters", kernel.param),
    ...memoryMap("Constants", report.modules[kernel.module].constants), ...memoryMap("Locals", kernel.local));
}

function tableRow(kernel) {
  const row = element("tr", kernel === view.chosen ? "chosen" : "",
    ...columns.map((column) => element("td", column.isText ? "text" : "", (column.text ?? column.value)(kernel))));
  if (kernel.findings.some((finding) => finding.severity === "error")) row.firstChild.classList.add("error");
  if (kernel.heads) row.firstChild.classList.add("member");
  row.tabIndex = 0;
  row.onclick = row.onfocus = () => choose(kernel, row);
  return row;
}

function headingRow(stem) {
  const cell = element("th", "", stem);
  cell.colSpan = columns.length;
  return element("tr", "stem", cell);
}

const MARKS = [["+", "N+ is at least N."], ["<=", "<=N is at most N."], ["~", "~N is an estimate."],
  ["?", "? is a size that is not known."], ["-", "- is a figure that the input does not give."], ["@", "@N is the threads in a block."]];

// It explains only the marks that the table's figures have.
function writeLegend() {
  const figures = [...body.querySelectorAll("td:not(.text)")].map((cell) => cell.textContent).join(" ");
  const meanings = MARKS.filter(([mark]) => figures.includes(mark)).map(([, meaning]) => meaning);
  document.getElementById("legend").textContent = ["Sizes in bytes.", ...meanings].join(" ");
}

function showMore() {
  for (const kernel of view.matching.slice(view.shown, view.shown + PAGE_ROWS)) {
    const previous = view.matching[view.shown - 1];
    if (kernel.heads && kernel.stem !== previous?.stem) body.append(headingRow(kernel.stem));
    const row = tableRow(kernel);
    // A kernel is named once for all its architectures.
    if (previous?.demangled === kernel.demangled && previous.rest === kernel.rest && previous.arch !== kernel.arch) row.firstChild.replaceChildren();
    body.append(row);
    ++view.shown;
  }
  more.hidden = view.shown === view.matching.length;
  writeLegend();
}

function refresh() {
  const words = filter.value.toLowerCase().split(/\s+/);
  view.matching = view.ordered.filter((kernel) => words.every((word) => kernel.haystack.includes(word)));
  body.replaceChildren();
  view.shown = 0;
  showMore();
  const errors = report.findings.filter((finding) => finding.severity === "error").length;
  document.getElementById("summary").textContent =
    `${view.matching.length} of ${report.kernels.length} kernels, ${errors} ${errors === 1 ? "error" : "errors"}. ${report.verdict}`;
}

function sortBy(column, heading) {
  const previous = heading.getAttribute("aria-sort");
  const ascending = previous ? previous === "descending" : column.isText;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const compare = column.isText ? new Intl.Collator("en", {numeric: true}).compare : (left, right) => left - right;
  view.ordered.sort((left, right) => (ascending ? 1 : -1) * compare(column.value(left), column.value(right)));
  refresh();
}

for (const column of columns) {
  const heading = element("th", column.isText ? "text" : "", element("button", "", column.title));
  heading.onclick = () => sortBy(column, heading);
  document.querySelector("#kernels thead tr").append(heading);
}
const rank = (finding) => ["error", "warning", "note"].indexOf(finding.severity);
const findings = document.getElementById("findings");
findings.append(...[...report.findings].sort((left, right) => rank(left) - rank(right)).slice(0, MOST_FINDINGS).map(findingLine));
if (report.findings.length > MOST_FINDINGS) {
  findings.append(element("p", "dim", `${report.findings.length - MOST_FINDINGS} more; choose a kernel to see its own.`));
}
filter.oninput = refresh;
more.onclick = showMore;
document.querySelector(".scroller").onscroll = ({target}) => {
  if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) showMore();
};
refresh();
// The page opens on a kernel with an error, or else on the one with the most shared memory.
const weight = (kernel) => (kernel.findings.some((finding) => finding.severity === "error") ? Infinity : kernel.usage.total_shared_bytes ?? 0);
const worst = view.matching.reduce((best, kernel) => (weight(kernel) > weight(best) ? kernel : best), view.matching[0]);
if (worst) choose(worst, body.querySelectorAll("tr:not(.stem)")[view.matching.indexOf(worst)]);
