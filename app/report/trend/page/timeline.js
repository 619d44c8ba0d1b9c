// Charts along the time axis, as SVG.

const [FIRST_TIME, LAST_TIME] = [runs[0].time, runs.at(-1).time];
const hasTimeAxis = LAST_TIME > FIRST_TIME;

/** Where each run lies between `left` and `right`, and how wide a mark fits between neighbours. */
function runAxis(left, right) {
  const margin = (right - left) / (2 * Math.max(runs.length, 4));
  const along = (share) => left + margin + share * (right - left - 2 * margin);
  const ofTime = (time) => along((time - FIRST_TIME) / (LAST_TIME - FIRST_TIME));
  const xs = runs.map((run, index) => (hasTimeAxis ? ofTime(run.time) : along((index + 0.5) / runs.length)));
  const gaps = xs.slice(1).map((x, index) => x - xs[index]).sort((a, b) => a - b);
  const markWidth = Math.min(Math.max(0.75 * (gaps[gaps.length >> 2] ?? Infinity), 1.5), 22);
  return { left, right, xs, ofTime, markWidth };
}

/** At most `most` round times, as [time, text]. */
function timeTicks(most) {
  const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
  const span = LAST_TIME - FIRST_TIME;
  const steps = [1, 5, 15, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY];
  const step = steps.find((each) => span / each < most) ?? 28 * DAY * Math.ceil(span / most / (28 * DAY));
  const MONDAY = 4 * DAY;
  const day = { month: "short", day: "numeric", year: span > 300 * DAY ? "numeric" : undefined, timeZone: "UTC" };
  const ticks = [];
  const earliest = FIRST_TIME - span / (2 * Math.max(runs.length, 4));
  for (let time = MONDAY + Math.ceil((earliest - MONDAY) / step) * step; time <= LAST_TIME; time += step) {
    const clock = isoTime(time).slice(11, step < MINUTE ? 19 : 16);
    ticks.push([time, time % DAY === 0 ? new Date(1000 * time).toLocaleDateString("en-US", day) : clock]);
  }
  return ticks;
}

/** Grid and dates, then `parts`, then a slot for each run that `describe` gives a tooltip. */
function timeChart({ title, width, height, describe, pick, picked }, draw) {
  const axis = runAxis(54, width - 6);
  const bottom = height - 20;
  const dates = (hasTimeAxis ? timeTicks(width / 75) : []).map(([time, text]) => {
    const x = axis.ofTime(time);
    return [rule(x, 4, x, bottom + 4), label(x, height - 7, "middle", text)];
  });
  const slots = runs.map((run, index) => {
    const edge = (other, end) => (other in runs ? (axis.xs[index] + axis.xs[other]) / 2 : end);
    const [x, end] = [edge(index - 1, axis.left), edge(index + 1, axis.right)];
    const style = `slot ${pick ? "pick" : ""} ${index === picked ? "picked" : ""}`;
    const tooltip = [runTitle(run), runStart(run), describe(index), !run.complete && "incomplete"].filter(Boolean);
    const attributes = { x, y: 0, width: end - x, height: bottom, class: style, click: pick && (() => pick(index)) };
    return svg("rect", attributes, svg("title", {}, tooltip.join("\n")));
  });
  const parts = [dates, rule(axis.left, bottom, axis.right, bottom, "limit"), draw(axis, bottom), slots];
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, parts);
}

/** A logarithmic scale that is at least a quarter high, so that noise looks small. */
function valueScale(values, range) {
  const [low, high] = extent(values.filter(Boolean));
  const [least, most] = widened([low, high], Math.max(1.03, Math.sqrt((1.25 * low) / high)));
  const y = logScale([least, most], range);
  if (most / least < 3) {
    const power = 10 ** Math.floor(Math.log10((most - least) / 4));
    const step = power * [1, 2, 5, 10].find((each) => (most - least) / (each * power) < 5);
    y.ticks = [];
    for (let tick = Math.ceil(least / step); tick * step <= most; ++tick) y.ticks.push(tick * step);
  }
  y.ticks = y.ticks.filter((_, index) => index % Math.ceil(y.ticks.length / 5) === 0);
  return y;
}

const valueGrid = (axis, y, format) =>
  y.ticks.map((tick) => [
    rule(axis.left, y(tick), axis.right, y(tick)),
    label(axis.left - 6, y(tick), "end", format(tick)),
  ]);

/** A line through the values that are not 0, which starts again at each of `breaks`. */
function valueLine(axis, y, values, { breaks = [], colour } = {}) {
  const shown = [...values.keys()].filter((run) => values[run]);
  const place = (run) => `${axis.xs[run].toFixed(1)} ${y(values[run]).toFixed(1)}`;
  const dot = (run) => `M${place(run)}h0`;
  const line = shown.map((run) => (run === shown[0] || breaks.includes(run) ? dot(run) : `L${place(run)}`));
  const path = (kind, parts) => svg("path", { class: kind, d: parts.join(""), style: colour && `stroke: ${colour}` });
  return [path("line", line), axis.markWidth > 6 && path("line points", shown.map(dot))];
}

/** One path for each tone keeps the page quick. What went wrong stands taller, and so does not rest on colour alone. */
function statusMarks(axis, row, bottom, height) {
  const byTone = groupBy([...runs.keys()].filter((run) => toneAt(row, run)), (run) => toneAt(row, run));
  return [...byTone].map(([tone, shown]) => {
    const d = shown.map((run) => `M${axis.xs[run].toFixed(1)} ${bottom}v-${tone === "bad" ? height : 3}`).join("");
    return svg("path", { class: `mark ${tone}`, "stroke-width": axis.markWidth, d });
  });
}

const SPARK_AXIS = runAxis(0, 280);

function sparkline(row) {
  const times = row.median_us;
  const line = times && valueLine(SPARK_AXIS, valueScale(times, [26, 1]), times, { breaks: row.timed_anew });
  const marks = statusMarks(SPARK_AXIS, row, times ? 34 : 24, 14);
  return svg("svg", { class: "spark", viewBox: "0 0 280 34", "aria-hidden": true }, marks, line);
}

function caseChart(row, width, height) {
  const times = row.median_us;
  const describe = (run) =>
    [spaced(STATUS_BY_LETTER[row.statuses[run]] ?? "not_run"), times?.[run] && formatTime(times[run])]
      .filter(Boolean)
      .join(", ");
  const chart = timeChart({ title: row.id, width, height: times ? height : 56, describe }, (axis, bottom) => {
    const marks = statusMarks(axis, row, bottom - 1, times ? 14 : 24);
    if (!times) return marks;
    const y = valueScale(times, [bottom - 16, 6]);
    const events = row.changes
      .filter((change) => change.before_us)
      .map(({ run, kind }) => rule(axis.xs[run], 4, axis.xs[run], bottom, `event ${CHANGE_TONES[kind]}`));
    return [valueGrid(axis, y, formatTime), events, marks, valueLine(axis, y, times, { breaks: row.timed_anew })];
  });
  return html("div", { class: "plot" }, chart);
}

/** The two charts at the top, of the rows that the filters leave. */
function drawOverview(rows, picked, pick) {
  const size = { width: 640, height: 190, pick, picked };
  const [wrong, ran] = [runs.map(() => 0), runs.map(() => 0)];
  for (const row of rows) {
    for (let run = 0; run < runs.length; ++run) {
      if (row.statuses[run] === " ") continue;
      ran[run] += 1;
      if (row.statuses[run] !== "." && toneAt(row, run) === "bad") wrong[run] += 1;
    }
  }
  const counts = (run) => `${formatCount(wrong[run])} of ${formatCount(ran[run])} went wrong`;
  const faults = timeChart({ ...size, title: "Cases that went wrong", describe: counts }, (axis, bottom) => {
    const most = Math.max(extent(wrong)[1], 1);
    const y = (count) => bottom - (count / most) * (bottom - 8);
    y.ticks = [...new Set([0, Math.round(most / 2), most])];
    const bars = (tone, shown, heightOf) => {
      const d = [...runs.keys()].filter(shown).map((run) => `M${axis.xs[run]} ${bottom}v-${heightOf(run)}`).join("");
      return svg("path", { class: `mark ${tone}`, "stroke-width": axis.markWidth, d });
    };
    return [
      valueGrid(axis, y, formatCount),
      bars("good", (run) => ran[run] > 0 && wrong[run] === 0, () => 3),
      bars("bad", (run) => wrong[run] > 0, (run) => Math.max(bottom - y(wrong[run]), 3)),
    ];
  });
  byId("faults").querySelector(".plot").replaceChildren(faults);

  const lines = [...groupBy(rows.filter((row) => row.median_us), (row) => row.backend)].map(([backend, own]) => ({
    label: backend,
    colour: columnColour(backends.indexOf(backend)),
    index: timeIndex(own),
  }));
  const ratios = (run) =>
    lines.filter(({ index }) => index[run]).map((line) => `${line.label}: ${formatRatio(line.index[run])}`).join("\n");
  const times = timeChart({ ...size, title: "Time relative to the first run", describe: ratios }, (axis, bottom) => {
    const y = valueScale([1, ...lines.flatMap(({ index }) => index)], [bottom, 6]);
    return [valueGrid(axis, y, formatRatio), lines.map(({ index, colour }) => valueLine(axis, y, index, { colour }))];
  });
  byId("times").querySelector(".plot").replaceChildren(times, html("div", { class: "legend" }, lines.map(columnName)));
  byId("times").hidden &&= lines.length === 0;
}
