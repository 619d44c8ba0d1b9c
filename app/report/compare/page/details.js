// Everything that a report knows of one result, and the cards of those that went wrong.

const MOST_FAILURE_CARDS = 6;

function heatMap({ rows, columns: width, row_label: down, column_label: across, cells: shares }) {
  const squares = shares.map(
    (share, i) =>
      share > 0 &&
      svg(
        "rect",
        // One wrong element among thousands must still show.
        { x: i % width, y: Math.floor(i / width), width: 1, height: 1, "fill-opacity": 0.3 + 0.7 * share },
        svg("title", {}, `${formatShare(share)} wrong`),
      ),
  );
  const attributes = { viewBox: `0 0 ${width} ${rows}`, preserveAspectRatio: "none", role: "img" };
  return html(
    "figure",
    { class: "heat-map" },
    html("span", { class: "down" }, `${down} →`),
    svg("svg", { ...attributes, "aria-label": "Where the wrong elements lie" }, squares),
    html("span", { class: "across" }, `${across} →`),
  );
}

function worstElements(worst) {
  const exact = (value) => (typeof value === "number" ? Number(value.toPrecision(8)) : value);
  const line = (tag, texts) => html("tr", {}, texts.map((text) => html(tag, {}, text)));
  return html(
    "table",
    { class: "worst" },
    line("th", ["element", "expected", "got", "allowed"]),
    worst.map((at) => line("td", [`[${at.index}]`, exact(at.expected), exact(at.got), formatAmount(at.allowed)])),
  );
}

function resultFacts({ implementation, accuracy, timing, memory, signal, dump }) {
  const sentence = (...parts) => parts.filter(Boolean).join(", ");
  const facts = {
    kernel: implementation,
    signal,
    accuracy:
      accuracy &&
      sentence(
        `${formatBudget(accuracy.budget_used)} of the ${accuracy.tolerance ?? "derived"} budget`,
        `largest error ${formatAmount(accuracy.max_abs_error)}`,
        accuracy.mismatches && `${formatCount(accuracy.mismatches)} wrong`,
      ),
    declares: accuracy?.declares?.join(", "),
    time:
      timing &&
      sentence(
        `median ${formatTime(timing.median_us)}`,
        timing.min_us && `least ${formatTime(timing.min_us)}`,
        timing.spread && `spread ${formatShare(timing.spread)}`,
        timing.samples && `${timing.samples} samples`,
        timing.cache && `${timing.cache} cache`,
        timing.converged === false && "not converged",
      ),
    besides: sentence(
      timing?.prepare_us && `preparation ${formatTime(timing.prepare_us)}`,
      timing?.transfer_us && `transfers ${formatTime(timing.transfer_us)}`,
      timing?.call_overhead_us && `call overhead ${formatTime(timing.call_overhead_us)}`,
    ),
    rate: sentence(
      timing?.gflops && formatRate(timing.gflops, "FLOP"),
      timing?.gbytes_per_s && formatRate(timing.gbytes_per_s, "B"),
      timing?.roofline && formatRoof(timing, ` of the ${timing.roofline.bound} roof`),
    ),
    flags: timing?.flags?.map(spaced).join(", "),
    steps: timing?.steps?.map((step) => `${step.name} ${formatTime(step.median_us)}`).join(", "),
    memory: Object.entries(memory ?? {}).map(([key, value]) => `${spaced(key)} ${formatCount(value)}`).join(", "),
    dump,
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  return html("dl", {}, known.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

function resultStory(result) {
  const sentences = [result.reason, ...(result.diagnosis ?? []), ...(result.warnings ?? [])].filter(Boolean);
  return html(
    "div",
    { class: "story" },
    result.accuracy?.heat_map && heatMap(result.accuracy.heat_map),
    html("div", {}, sentences.map((sentence) => html("p", {}, sentence))),
  );
}

const resultHeading = (column, result) => html("h3", {}, columnName(column), " ", statusBadge(result.status));

function resultDetails(column, result) {
  return html(
    "article",
    { class: "result" },
    resultHeading(column, result),
    resultStory(result),
    result.accuracy?.worst && worstElements(result.accuracy.worst),
    resultFacts(result),
    result.output && html("pre", {}, result.output),
    result.replay && html("code", { class: "replay", title: "Runs this case again" }, result.replay),
  );
}

function failureCard({ row, column, result }) {
  const title = html("button", { type: "button", class: "case", click: () => showCase(row) }, row.id);
  return html("article", { class: "result" }, resultHeading(column, result), title, resultStory(result));
}

/** One fault often fails hundreds of cases, so the cards show one of each kind before a second. */
function drawFailures() {
  const failures = cells.filter((cell) => wentWrong(cell.result));
  if (failures.length === 0) return;
  const kinds = groupBy(failures, ({ row, column, result }) => `${column.index} ${result.status} ${row.layer}`);
  const shown = [...kinds.values()]
    .flatMap((group) => group.slice(0, MOST_FAILURE_CARDS).map((cell, turn) => ({ ...cell, turn })))
    .sort((a, b) => a.turn - b.turn || Boolean(b.change?.regression) - Boolean(a.change?.regression))
    .slice(0, MOST_FAILURE_CARDS);
  const click = () => showCases({ kind: "went wrong" });
  const showAll = html("button", { type: "button", click }, `Show all ${formatCount(failures.length)}`);
  const cards = html("div", { class: "results" }, shown.map(failureCard));
  showIn("failures", cards, failures.length > shown.length && showAll);
}
