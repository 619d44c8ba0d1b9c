// The table of cases. It draws one page at a time, so its speed does not depend on the history's size.

const PAGE_ROWS = 50;
const FILTERS = ["search", "layer", "backend", "kind", "run"];
const view = { rows: [], page: 0, finding: undefined };

function changeLine(change) {
  const [before, now] = [change.before, change.report].map((file) => runTitle(runs[runByFile.get(file)]));
  const until = change.drifts_until && runTitle(runs[runByFile.get(change.drifts_until)]);
  const when = until ? `gradually from ${before} to ${until}` : `in ${now}, after ${before}`;
  const times = change.before_us && `: ${speedText(change)}`;
  return html("li", {}, html("span", { class: `badge ${CHANGE_TONES[change.kind]}` }, change.kind), ` ${when}`, times);
}

function caseDetails(row) {
  const story = [
    row.changes.length > 0 ? html("ul", {}, row.changes.map(changeLine).reverse()) : html("p", {}, "No change."),
    row.reason && html("p", {}, row.statuses.trimEnd().endsWith(".") && "Earlier: ", row.reason),
    row.replay && html("code", { class: "replay", title: "Runs this case again" }, row.replay),
  ];
  const details = html("div", { class: "result details" }, caseChart(row, 640, 200), html("div", {}, story));
  return html("tr", {}, html("td", { colspan: 5 }, details));
}

function caseRow(row) {
  const last = row.statuses.trimEnd().length - 1;
  const title = html("button", { type: "button", class: "case", "aria-expanded": false }, row.id);
  let details;
  const click = () => {
    details?.remove();
    details = details ? undefined : caseDetails(row);
    if (details) line.after(details);
    title.setAttribute("aria-expanded", Boolean(details));
  };
  const time = row.median_us?.[last];
  const line = html(
    "tr",
    { class: row.changes.some((change) => change.regression) ? "row regressed" : "row", click },
    html("td", {}, title, row.name && html("small", { class: "name" }, row.name)),
    html("td", {}, row.backend),
    html("td", {}, [...row.kinds].map(kindBadge)),
    html("td", {}, sparkline(row)),
    html("td", { class: "figure" }, time ? formatTime(time) : statusBadge(STATUS_BY_LETTER[row.statuses[last]])),
  );
  return line;
}

function drawPage(page) {
  view.page = page;
  byId("cases").querySelector("tbody").replaceChildren(...turnTo(page, view.rows, PAGE_ROWS).map(caseRow));
}

function refreshRows() {
  const [search, layer, backend, kind, run] = FILTERS.map((id) => byId(id).value);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const searchText = (row) => (row.searchText ??= [row.id, row.name, row.reason].join(" ").toLowerCase());
  const rows = (view.finding?.rows ?? orderedCases).filter(
    (row) =>
      (!layer || row.layer === layer) &&
      (!backend || row.backend === backend) &&
      (!kind || row.kinds.has(kind)) &&
      words.every((word) => searchText(row).includes(word)),
  );
  const picked = run === "" ? undefined : Number(run);
  view.rows = rows.filter((row) => picked === undefined || row.changes.some((change) => change.run === picked));
  byId("chosen").textContent = view.finding ? `Only the ${view.finding.title}` : "";
  byId("chosen").hidden = !view.finding;
  drawOverview(rows, picked, (index) => {
    byId("run").value = index === picked ? "" : index;
    refreshRows();
    if (index !== picked) byId("cases").scrollIntoView();
  });
  drawPage(0);
}

/** Sets the named filters, clears the others, and brings the table into view. */
function showCases(filter, finding) {
  for (const id of FILTERS) byId(id).value = filter[id] ?? "";
  view.finding = finding;
  refreshRows();
  byId("cases").scrollIntoView();
}

function drawCaseTable() {
  showIn("layer", option("", "every layer"), distinct("layer").map((layer) => option(layer)));
  showIn("backend", option("", "every backend"), backends.map((backend) => option(backend)));
  const kindOption = ([kind, count]) => option(kind, `${kind} (${formatCount(count)})`);
  showIn("kind", option("", "every case"), kindCounts.map(kindOption));
  const runOption = (run, index) => option(index, `changed in ${runTitle(run)}`);
  showIn("run", option("", "every run"), runs.map(runOption).reverse());
  for (const id of FILTERS) byId(id).addEventListener(id === "search" ? "input" : "change", refreshRows);
  byId("reset").addEventListener("click", () => showCases({}));
  byId("previous").addEventListener("click", () => drawPage(view.page - 1));
  byId("next").addEventListener("click", () => drawPage(view.page + 1));
  refreshRows();
}
