// A model's time on each backend, and its layers by their share of it.

const LAYERS_AT_FIRST = 12;

function totalHeading(total) {
  return html(
    "th",
    { colspan: 2 },
    columnName(columns[total.column]),
    html("b", {}, formatTime(total.total_us)),
    total.gaps !== "" && html("span", { class: "badge warn" }, "partial"),
  );
}

function layerCells(layer, total) {
  if (layer?.median_us === undefined) {
    const tone = STATUS_TONES[layer?.status] ?? "quiet";
    return html("td", { colspan: 2 }, layer?.status && html("span", { class: `badge ${tone}` }, spaced(layer.status)));
  }
  const bar = html("i", { style: `width: ${100 * layer.share}%; background: ${columns[total.column].colour}` });
  return [
    html("td", { class: "figure" }, formatTime(layer.median_us * layer.occurrences)),
    html("td", { class: "share" }, bar, formatShare(layer.share)),
  ];
}

function totalPanel([title, totals]) {
  const byTotal = totals.map((total) => new Map(total.layers.map((layer) => [layer.id, layer])));
  const rows = [...groupBy(totals.flatMap((total) => total.layers), (layer) => layer.id)].map(([id, [first]], at) =>
    html(
      "tr",
      { hidden: at < LAYERS_AT_FIRST ? undefined : "" },
      html(
        "td",
        {},
        first.name && html("span", { class: "name" }, first.name),
        html("button", { type: "button", class: "case", click: () => showCases({ search: id }) }, id),
      ),
      html("td", { class: "figure" }, `${formatCount(first.occurrences)}×`),
      totals.map((total, index) => layerCells(byTotal[index].get(id), total)),
    ),
  );
  const showAll = ({ target }) => {
    for (const row of rows) row.hidden = false;
    target.remove();
  };
  const caches = [...new Set(totals.map((total) => total.cache).filter(Boolean))];
  const gaps = totals.filter((total) => total.gaps !== "").map((total) => `${total.backend}: ${total.gaps}.`);
  const explained = (totals[0].left_out ?? []).filter((each) => each.reason);
  const reasons = explained.map((each) => `${each.operator}: ${each.reason}.`);
  const withCache = caches.length > 0 ? `, with --cache ${caches.join(" and ")}` : "";
  const head = html("tr", {}, html("td", { colspan: 2 }), totals.map(totalHeading));
  return html(
    "section",
    { class: "panel" },
    html("h2", {}, `Time of ${title}`),
    html("p", {}, `Each layer's median times its count${withCache}.`),
    html("div", { class: "scrolls" }, html("table", {}, html("thead", {}, head), html("tbody", {}, rows))),
    rows.length > LAYERS_AT_FIRST && html("button", { type: "button", click: showAll }, `All ${rows.length} layers`),
    html("ul", {}, [...gaps, ...reasons].map((note) => html("li", {}, note))),
  );
}

function drawTotals() {
  if (comparison.totals) showIn("totals", [...groupBy(comparison.totals, (total) => total.title)].map(totalPanel));
}
