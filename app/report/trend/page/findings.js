// The conclusion, and a card for each finding.

function drawSummary() {
  const count = (number, noun) => `${formatCount(number)} ${noun}${number === 1 ? "" : "s"}`;
  const span = `${runStart(runs[0])} to ${runStart(runs.at(-1))}`;
  showIn("files", `${count(runs.length, "report")} of ${count(cases.length, "case")}, ${span}`);
  const verdict = trend.conclusion.split("; ").at(-1);
  showIn("conclusion", html("span", { class: `badge ${trend.regressions > 0 ? "bad" : "good"}` }, verdict));
  const shortcut = ([kind, number]) => {
    const attributes = { type: "button", class: `badge ${kindTone(kind)}`, click: () => showCases({ kind }) };
    return html("button", attributes, `${formatCount(number)} ${kind}`);
  };
  showIn("shortcuts", kindCounts.map(shortcut));
  showIn("notes", [`The last report is ${runTitle(runs.at(-1))}.`, ...trend.notes].map((note) => html("li", {}, note)));
}

function findingCard(finding) {
  const [row] = finding.rows;
  const title = html("button", { type: "button", click: () => showCases({}, finding) }, finding.title);
  const isOfFault = ["broken", "flaky", "failing"].includes(finding.kind);
  return html(
    "article",
    { class: "result" },
    html("h3", {}, html("span", { class: `badge ${kindTone(kindOf(finding))}` }, finding.kind), title),
    finding.remarks.map((remark) => html("small", {}, remark)),
    html("code", {}, row.id),
    isOfFault && html("p", {}, row.reason),
    finding.before_us && html("p", {}, speedText(finding)),
    caseChart(row, 420, 110),
  );
}

/** Every kind gets a card before any gets a second. */
function drawFindings() {
  const MOST_CARDS = 6;
  if (findings.length === 0) return;
  const byKind = groupBy(findings, kindOf);
  const turn = (finding) => byKind.get(kindOf(finding)).indexOf(finding);
  const first = new Set([...findings].sort((a, b) => turn(a) - turn(b)).slice(0, Math.max(MOST_CARDS, byKind.size)));
  const cards = html("div", { class: "results" }, findings.filter((each) => first.has(each)).map(findingCard));
  const click = (event) => {
    cards.replaceChildren(...findings.map(findingCard));
    event.target.remove();
  };
  const showAll = html("button", { type: "button", click }, `Show all ${formatCount(findings.length)}`);
  showIn("findings", cards, findings.length > first.size && showAll);
}
