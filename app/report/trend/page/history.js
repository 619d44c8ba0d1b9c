// The history, as `layercheck trend --json` writes it, and the questions that the views ask of it.

const trend = JSON.parse(byId("data").textContent);
const { reports: runs, cases, findings } = trend;
const runByFile = new Map(runs.map((run, index) => [run.file, index]));
const distinct = (key) => [...new Set(cases.map((row) => row[key]))].sort();
const backends = distinct("backend");

const STATUS_BY_LETTER = {
  ".": "passed",
  F: "failed",
  u: "unsupported",
  C: "crashed",
  T: "timeout",
  E: "error",
  x: "expected_failure",
  "!": "unexpected_pass",
};
const toneAt = (row, run) => STATUS_TONES[STATUS_BY_LETTER[row.statuses[run]]];

/** The kinds of finding in the order in which they are told, and those of a change. */
const FINDING_TONES = {
  broken: "bad",
  slower: "bad",
  drifting: "bad",
  flaky: "warn",
  failing: "warn",
  fixed: "good",
  faster: "good",
};
const CHANGE_TONES = { broke: "bad", slower: "bad", fixed: "good", faster: "good" };
const STALE = "worse when last run";
const IN_DOUBT = "maybe slower";
const kindOf = (finding) => (finding.current ? finding.kind : STALE);
const kindTone = (kind) => FINDING_TONES[kind] ?? "quiet";
const kindBadge = (kind) => html("span", { class: `badge ${kindTone(kind)}` }, kind);

for (const row of cases) Object.assign(row, { changes: [], kinds: new Set(row.in_doubt ? [IN_DOUBT] : []) });
for (const change of trend.changes) {
  cases[change.case].changes.push({ ...change, run: runByFile.get(change.report) });
}
for (const finding of findings) {
  finding.rows = [...new Set(finding.cases)].map((index) => cases[index]);
  for (const row of finding.rows) row.kinds.add(kindOf(finding));
}
/** Those of the findings first, in their order. */
const orderedCases = [...new Set([...findings.flatMap((finding) => finding.rows), ...cases])];
const kindCounts = [...Object.keys(FINDING_TONES), STALE, IN_DOUBT]
  .map((kind) => [kind, cases.filter((row) => row.kinds.has(kind)).length])
  .filter(([, count]) => count > 0);

function runTitle(run) {
  const labels = Object.entries(run.labels).map(([key, value]) => `${key}=${value}`);
  return labels.length === 0 ? run.name : `${run.name} (${labels.join(" ")})`;
}

/** "+36%, from 166 µs to 225 µs" */
function speedText({ before_us: before, after_us: after }) {
  const percent = Math.round(100 * (after / before - 1));
  return `${percent > 0 ? "+" : ""}${percent}%, from ${formatTime(before)} to ${formatTime(after)}`;
}

const isoTime = (seconds) => new Date(1000 * seconds).toISOString();
const runStart = (run) => isoTime(run.time).slice(0, 16).replace("T", " ");

/**
 * For each run, the geometric mean of the rows' times against the first run. It is chained from each case's previous
 * time, so cases that come and go do not move it.
 */
function timeIndex(rows) {
  const timed = rows.filter((row) => row.median_us);
  const previous = new Int32Array(timed.length).fill(-1);
  const index = [];
  let level = 0;
  runs.forEach((_, run) => {
    let [sum, links, present] = [0, 0, false];
    timed.forEach((row, i) => {
      if (row.timed_anew?.includes(run)) previous[i] = -1;
      if (!row.median_us[run]) return;
      present = true;
      if (previous[i] >= 0) {
        sum += index[previous[i]] + Math.log(row.median_us[run] / row.median_us[previous[i]]);
        links += 1;
      }
      previous[i] = run;
    });
    if (links > 0) level = sum / links;
    index.push(present ? level : undefined);
  });
  return index.map((value) => (value === undefined ? 0 : Math.exp(value)));
}
