// Building blocks. Text from a report enters the page only as a text node or an attribute's value, never as markup.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== undefined && child !== null && child !== false) node.append(child);
  }
  return node;
}

/** An attribute that holds a function is an event listener. Children may be nested lists, or absent. */
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function showIn(id, ...children) {
  fill(byId(id), {}, children).hidden = false;
}

const formatCount = (count) => count.toLocaleString("en-US");

/** Three digits. */
function formatAmount(amount) {
  if (typeof amount !== "number") return amount ?? "";
  const size = Math.abs(amount);
  if (size !== 0 && (size < 1e-3 || size >= 1e7)) return amount.toExponential(1);
  return amount.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

function formatTime(microseconds) {
  if (microseconds === undefined) return "";
  if (microseconds < 999.5) return `${formatAmount(microseconds)} µs`;
  return microseconds < 999.5e3 ? `${formatAmount(microseconds / 1e3)} ms` : `${formatAmount(microseconds / 1e6)} s`;
}

function formatRatio(ratio) {
  if (ratio === undefined) return "";
  if (ratio < 0.1) return `${ratio.toPrecision(2)}×`;
  return `${ratio < 10 ? ratio.toFixed(2) : formatAmount(ratio)}×`;
}

const formatShare = (share) => (share === undefined ? "" : `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`);

/** "638 TFLOP/s", from billions of `unit` a second. */
function formatRate(billions, unit) {
  const step = Math.min(Math.max(Math.floor(Math.log10(billions / 0.9995) / 3), -1), 2);
  return `${formatAmount(billions / 1000 ** step)} ${"MGTP"[step + 1]}${unit}/s`;
}

/** Only a share of exactly 1, which still passes, reads "1". */
function formatBudget(share) {
  if (typeof share !== "number" || share === 1) return formatAmount(share);
  return formatAmount(share < 1 ? Math.min(share, 0.999) : Math.max(share, 1.01));
}

/** `ofWhat` follows a share. A hot case can outrun memory, and its share of that roof then means nothing. */
function formatRoof({ roofline, cache }, ofWhat = "") {
  if (!(roofline.share > 1)) return formatShare(roofline.share) + ofWhat;
  return roofline.bound !== "compute" && cache !== "cold" ? "from cache" : "above the roof";
}

const spaced = (word) => word.replaceAll("_", " ");

/** The smallest and largest value. Math.min(...values) overflows the stack on a large sweep. */
const extent = (values) =>
  values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

const STATUS_TONES = {
  passed: "good",
  failed: "bad",
  crashed: "bad",
  timeout: "bad",
  error: "bad",
  unexpected_pass: "bad",
  expected_failure: "warn",
  unsupported: "quiet",
};

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const columnColour = (index) => `var(--column-${index % 8})`;
const columnName = (column) =>
  html("span", { class: "column-name" }, html("i", { style: `background: ${column.colour}` }), column.label);
const statusBadge = (status) => html("span", { class: `badge ${STATUS_TONES[status]}` }, spaced(status));
const option = (value, text = value) => html("option", { value }, text);

function logScale([low, high], [start, end]) {
  const scale = (value) =>
    start + ((end - start) * Math.log(Math.min(Math.max(value, low), high) / low)) / Math.log(high / low);
  const decades = Math.log10(high / low);
  let steps = [1];
  if (decades < 2.5) steps = [1, 2, 5];
  if (decades < 1) steps = [1, 1.25, 1.5, 2, 3, 4, 5, 6.5, 8];
  scale.ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += Math.ceil(decades / 9)) {
    scale.ticks.push(...steps.map((step) => step * 10 ** power).filter((tick) => tick >= low && tick <= high));
  }
  return scale;
}

const widened = ([low, high], factor) => [low / factor, high * factor];
const label = (x, y, anchor, text, style) => svg("text", { x, y, "text-anchor": anchor, class: style }, text);
const rule = (x1, y1, x2, y2, style = "grid") => svg("line", { x1, y1, x2, y2, class: style });

/** Sets a table's pager, and gives the rows of that page. */
function turnTo(page, all, pageRows) {
  const start = page * pageRows;
  const rows = all.slice(start, start + pageRows);
  const range = `${formatCount(start + 1)}–${formatCount(start + rows.length)} of ${formatCount(all.length)}`;
  byId("shown").textContent = rows.length === 0 ? "No case matches" : range;
  byId("previous").disabled = page === 0;
  byId("next").disabled = start + pageRows >= all.length;
  return rows;
}
