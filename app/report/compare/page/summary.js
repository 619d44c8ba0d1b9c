// The top of the page, the support matrix and the footer.

function verdictBar(summary) {
  const statuses = Object.keys(STATUS_TONES).filter((status) => summary[status] > 0);
  const parts = statuses.map((status) => html("i", { class: STATUS_TONES[status], style: `flex: ${summary[status]}` }));
  const counts = statuses.map((status) => `${formatCount(summary[status])} ${spaced(status)}`);
  return [html("div", { class: "verdict-bar" }, parts), html("div", {}, counts.join(", ") || "not in the report")];
}

function deviceFacts({ driver, ceilings, emulated }) {
  return [
    ceilings?.gflops?.f32 && formatRate(ceilings.gflops.f32, "FLOP"),
    ceilings?.gbytes_per_s && formatRate(ceilings.gbytes_per_s, "B"),
    emulated && "emulated",
    driver,
  ]
    .filter(Boolean)
    .join(" · ");
}

function backendCard(column) {
  const facts = deviceFacts(column.device);
  const speedup =
    column.speedup &&
    html(
      "div",
      { class: "headline", title: "The geometric mean over all cases that both timed" },
      html("b", {}, formatRatio(column.speedup)),
      html("small", {}, `the speed of ${columns[column.baseline].label}`),
    );
  return html(
    "article",
    { class: "panel backend" },
    html(
      "div",
      { class: "identity" },
      html("h3", {}, columnName(column)),
      html("div", { title: column.device.name }, column.device.model ?? column.device.name),
      html("small", { title: facts }, facts),
    ),
    speedup,
    html("div", { class: "verdicts" }, verdictBar(column.summary)),
  );
}

function shortcut({ name, tone, count }) {
  const click = () => showCases({ kind: name });
  return html("button", { type: "button", class: `badge ${tone}`, click }, `${formatCount(count)} ${name}`);
}

function supportCell(group, filter) {
  if (group === undefined) return html("td");
  const byStatus = groupBy(group, (cell) => cell.result.status);
  const count = (status) => byStatus.get(status)?.length ?? 0;
  const title = [...byStatus.keys()].map((status) => `${count(status)} ${spaced(status)}`).join(", ");
  const unsupported = count("unsupported") === group.length;
  let tone = count("passed") === group.length ? "good" : "warn";
  if (unsupported) tone = "quiet";
  if (group.some((cell) => wentWrong(cell.result))) tone = "bad";
  const text = unsupported ? "–" : `${count("passed")}/${group.length}`;
  return html("td", {}, html("button", { type: "button", class: tone, title, click: () => showCases(filter) }, text));
}

function supportMatrix() {
  const key = (layer, dtype, column) => `${layer}\n${dtype}\n${column.index}`;
  const groups = groupBy(cells, ({ row, column }) => key(row.layer, row.dtype, column));
  const layerRows = (layer) =>
    columns.map((column) =>
      html(
        "tr",
        { class: column.index === 0 ? "first" : undefined },
        column.index === 0 && html("th", { rowspan: columns.length }, layer),
        html("th", {}, columns.length > 1 && columnName(column)),
        dtypes.map((dtype) => supportCell(groups.get(key(layer, dtype, column)), { layer, dtype })),
      ),
    );
  const head = html("tr", {}, html("td", { colspan: 2 }), dtypes.map((dtype) => html("th", {}, dtype)));
  const table = html("table", {}, html("thead", {}, head), html("tbody", {}, layers.map(layerRows)));
  return html("div", { class: "scrolls" }, table);
}

function origin({ file, tool, host, run }) {
  const facts = [
    run?.started,
    host?.name,
    host?.cpu,
    host?.os,
    tool?.version && `layercheck ${tool.version}`,
    tool?.build?.type,
    tool?.build?.compiler,
  ];
  const command = run?.command && html("code", {}, run.command);
  return html("p", {}, html("b", {}, file), " ", facts.filter(Boolean).join(" · "), command);
}

function drawSummary() {
  const files = comparison.reports.map((report) => report.file.split("/").pop()).join(", ");
  const alone = comparison.reports.length === 1;
  const isRed = alone ? cells.some((cell) => wentWrong(cell.result)) : comparison.regressions > 0;
  const hasDoubts = alone ? comparison.conclusion.includes("; partial") : cells.some((cell) => cell.change?.failure);
  const calmTone = hasDoubts ? "warn" : "good";
  document.title = `layercheck: ${files}`;
  showIn("files", `${files} · ${formatCount(cases.length)} ${cases.length === 1 ? "case" : "cases"}`);
  showIn("conclusion", html("span", { class: `badge ${isRed ? "bad" : calmTone}` }, comparison.conclusion));
  showIn("backends", columns.map(backendCard));
  showIn("shortcuts", KINDS.filter((kind) => kind.tone).map(shortcut));
  showIn("notes", comparison.notes.map((note) => html("li", {}, note)));
  showIn("support", supportMatrix());
  showIn("origins", comparison.reports.map(origin));
}
