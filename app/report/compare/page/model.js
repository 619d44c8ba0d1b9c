// The comparison, as `layercheck compare --json` writes it, and the questions that the views ask of it.

const comparison = JSON.parse(byId("data").textContent);
const cases = comparison.cases;
const columns = comparison.columns.map((column, index) => ({
  ...column,
  index,
  colour: columnColour(index),
}));
const distinct = (key) => [...new Set(cases.map((row) => row[key]))].sort();
const layers = distinct("layer");
const dtypes = distinct("dtype");

const wentWrong = (result) => STATUS_TONES[result?.status] === "bad";

const withChange = (test) => (row) => row.changes.some((change) => change !== null && test(change));

/** The kinds of case that can be picked out. Those with a tone get a shortcut in the summary. */
const KINDS = [
  { name: "regressed", tone: "bad", test: withChange((change) => change.regression) },
  { name: "went wrong", tone: "bad", test: (row) => row.results.some(wentWrong) },
  {
    name: "changed verdict",
    tone: "warn",
    test: withChange((change) => ["better", "worse", "changed"].includes(change.verdict)),
  },
  { name: "changed failure", tone: "warn", test: withChange((change) => change.failure === "changed") },
  { name: "slower", tone: "warn", test: withChange((change) => change.speed === "worse") },
  { name: "faster", tone: "good", test: withChange((change) => change.speed === "better") },
  { name: "less accurate", tone: "warn", test: withChange((change) => change.accuracy === "worse") },
  { name: "more accurate", tone: "good", test: withChange((change) => change.accuracy === "better") },
  { name: "missing", tone: "warn", test: withChange((change) => change.verdict === "missing") },
  { name: "new", tone: "quiet", test: withChange((change) => change.verdict === "new") },
  {
    name: "flagged",
    tone: "warn",
    test: (row) => row.results.some((result) => result?.warnings?.length || result?.timing?.flags?.length),
  },
  ...Object.keys(STATUS_TONES).map((status) => ({
    name: spaced(status),
    test: (row) => row.results.some((result) => result?.status === status),
  })),
]
  .map((kind) => ({ ...kind, count: cases.filter(kind.test).length }))
  .filter((kind) => kind.count > 0);

/** Every result of every column, as {row, column, result, change}. */
const cells = columns.flatMap((column) =>
  cases
    .filter((row) => row.results[column.index] !== null)
    .map((row) => ({ row, column, result: row.results[column.index], change: row.changes[column.index] })),
);
