// The table of cases. It draws one page at a time, so its speed does not depend on the sweep's size.

const PAGE_ROWS = 100;
const FILTERS = ["search", "layer", "dtype", "kind"];
const view = { rows: cases, page: 0, sortedBy: undefined, descending: false, open: new Set() };

/** What the table shows of each column: `value` sorts, and `show` draws. */
const MEASURES = [
  {
    heading: "status",
    value: (result) => result && Object.keys(STATUS_TONES).indexOf(result.status),
    show: statusCell,
  },
  {
    heading: "budget",
    value: (result) => result?.accuracy?.budget_used,
    format: formatBudget,
    trend: (change) => change?.accuracy,
  },
  { heading: "median", value: (result) => result?.timing?.median_us, format: formatTime },
  {
    heading: "of roof",
    value: (result) => result?.timing?.roofline?.share,
    format: (share, result) => (share === undefined ? "" : formatRoof(result.timing)),
  },
  {
    heading: "speed-up",
    value: (result, change) => change?.speedup,
    format: formatRatio,
    trend: (change) => change?.speed,
  },
];

function statusCell(result, change) {
  const badge = result && statusBadge(result.status);
  const remark = ["missing", "new"].includes(change?.verdict) && html("small", {}, ` ${change.verdict}`);
  return html("td", { class: "status", title: result?.reason || undefined }, badge, remark);
}

/** A measure of a column, if any case has it. */
function tableFields(column) {
  const of = (read) => (row) => read(row.results[column.index], row.changes[column.index]) ?? undefined;
  const fields = MEASURES.map(({ heading, value, show, format, trend }) => {
    const figure = (result, change) => {
      const tone = { better: "good", worse: change?.regression ? "bad" : "warn" }[trend?.(change)] ?? "";
      return html("td", { class: `figure ${tone}` }, format(value(result, change), result));
    };
    return { heading, value: of(value), cell: of(show ?? figure), style: show ? "status" : "figure" };
  });
  return fields.filter((field) => field.style === "status" || cases.some((row) => field.value(row) !== undefined));
}

const CASE_FIELD = {
  heading: "case",
  value: (row) => row.id,
  cell: (row) =>
    html(
      "td",
      {},
      html("button", { type: "button", class: "case", "aria-expanded": view.open.has(row) }, row.id),
      row.name && html("small", { class: "name" }, row.name),
    ),
};
const fieldsByColumn = columns.map(tableFields);
const fields = [CASE_FIELD, ...fieldsByColumn.flat()];

function searchText(row) {
  const words = row.results.flatMap((result) => [result?.reason, result?.implementation, result?.tags]);
  row.searchText ??= [row.id, row.name, ...words].join(" ").toLowerCase();
  return row.searchText;
}

function filteredRows() {
  const [search, layer, dtype, kindName] = FILTERS.map((id) => byId(id).value);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const kind = KINDS.find(({ name }) => name === kindName);
  return cases.filter(
    (row) =>
      (!layer || row.layer === layer) &&
      (!dtype || row.dtype === dtype) &&
      (!kind || kind.test(row)) &&
      words.every((word) => searchText(row).includes(word)),
  );
}

/** Rows without the value come last in both directions. */
function sortedRows(rows) {
  if (view.sortedBy === undefined) return rows;
  const byText = new Intl.Collator("en", { numeric: true }).compare;
  const order = (a, b) => (typeof a === "string" ? byText(a, b) : a - b) * (view.descending ? -1 : 1);
  const lacking = (value) => value === undefined;
  return rows
    .map((row) => [view.sortedBy.value(row), row])
    .sort(([a], [b]) => (lacking(a) || lacking(b) ? lacking(a) - lacking(b) : order(a, b)))
    .map(([, row]) => row);
}

function headRows() {
  const heading = (field) => {
    const click = () => {
      view.descending = view.sortedBy === field && !view.descending;
      view.sortedBy = field;
      refreshRows();
    };
    const direction = view.descending ? "descending" : "ascending";
    const attributes = { class: field.style, "aria-sort": view.sortedBy === field ? direction : undefined };
    return html("th", attributes, html("button", { type: "button", click }, field.heading));
  };
  const name = (column) =>
    html("th", { colspan: fieldsByColumn[column.index].length, class: "status" }, columnName(column));
  return [html("tr", {}, html("td"), columns.map(name)), html("tr", {}, fields.map(heading))];
}

function bodyRows(row) {
  const click = () => {
    if (!view.open.delete(row)) view.open.add(row);
    const replacement = bodyRows(row);
    shown[0].before(...replacement);
    shown.forEach((line) => line.remove());
    replacement[0].querySelector("button").focus({ preventScroll: true });
  };
  const regressed = row.changes.some((change) => change?.regression);
  const shown = [html("tr", { class: regressed ? "row regressed" : "row", click }, fields.map((f) => f.cell(row)))];
  if (view.open.has(row)) {
    const details = row.results.map((result, index) => result && resultDetails(columns[index], result));
    shown.push(html("tr", {}, html("td", { colspan: fields.length }, html("div", { class: "results" }, details))));
  }
  return shown;
}

function drawPage(page) {
  view.page = page;
  const rows = turnTo(page, view.rows, PAGE_ROWS);
  byId("cases").querySelector("thead").replaceChildren(...headRows());
  byId("cases").querySelector("tbody").replaceChildren(...rows.flatMap(bodyRows));
}

function refreshRows() {
  view.rows = sortedRows(filteredRows());
  drawPage(0);
}

/** Sets the named filters, clears the others, and brings the table into view. */
function showCases(filter) {
  for (const id of FILTERS) byId(id).value = filter[id] ?? "";
  refreshRows();
  byId("cases").scrollIntoView();
}

function showCase(row) {
  view.open.add(row);
  showCases({ search: row.id });
  view.rows = [row];
  drawPage(0);
}

function drawCaseTable() {
  showIn("layer", option("", "every layer"), layers.map((layer) => option(layer)));
  showIn("dtype", option("", "every type"), dtypes.map((dtype) => option(dtype)));
  const kindOption = ({ name, count }) => option(name, `${name} (${formatCount(count)})`);
  showIn("kind", option("", "every case"), KINDS.map(kindOption));
  for (const id of FILTERS) byId(id).addEventListener(id === "search" ? "input" : "change", refreshRows);
  byId("reset").addEventListener("click", () => showCases({}));
  byId("previous").addEventListener("click", () => drawPage(view.page - 1));
  byId("next").addEventListener("click", () => drawPage(view.page + 1));
  refreshRows();
}
