// Speed-up bars, the roofline and the error budget, as SVG.

const CHART_WIDTH = 640;

const legend = (shown, describe = () => "") =>
  html("div", { class: "legend" }, shown.map((column) => html("span", {}, columnName(column), describe(column))));
const chart = (height, title, ...parts) =>
  svg("svg", { viewBox: `0 0 ${CHART_WIDTH} ${height}`, role: "img", "aria-label": title }, parts);

/** One dot for each cell. A dot that another would cover is left out, which keeps a large sweep's page quick. */
function dots(group, placeOf, describe) {
  const spots = new Map();
  for (const cell of group) {
    const [cx, cy] = placeOf(cell);
    const alarming = Boolean(cell.change?.regression) || wentWrong(cell.result);
    const spot = `${cell.column.index} ${Math.round(cx / 3)} ${Math.round(cy / 3)} ${alarming}`;
    spots.set(spot, { cell, cx, cy, alarming });
  }
  return [...spots.values()].map(({ cell, cx, cy, alarming }) =>
    svg(
      "circle",
      { cx, cy, r: 3.5, fill: cell.column.colour, class: alarming ? "alarming" : "", click: () => showCase(cell.row) },
      svg("title", {}, `${cell.row.id}\n${cell.column.label}: ${describe(cell)}`),
    ),
  );
}

/**
 * A lane for each layer and column along a logarithmic axis, with a dot for each cell. `lane` gives what lies behind
 * the dots and the figure at the lane's right end.
 */
function laneChart({ title, shown, valueOf, domain, format, formatTick, lane }) {
  const [left, right, laneHeight, gap] = [170, CHART_WIDTH - 62, 15, 10];
  const x = logScale(domain, [left, right]);
  const byLayer = groupBy(shown, (cell) => cell.row.layer);
  const lanes = [];
  let top = 0;
  for (const layer of layers.filter((name) => byLayer.has(name))) {
    const byColumn = groupBy(byLayer.get(layer), (cell) => cell.column);
    const middle = top + (gap + byColumn.size * laneHeight) / 2;
    lanes.push(top > 0 && rule(0, top, CHART_WIDTH, top), label(0, middle, "start", layer, "strong"));
    top += gap / 2;
    for (const [column, group] of byColumn) {
      const y = top + laneHeight / 2;
      const { behind, figure } = lane({ layer, column, group, x, y });
      const placeOf = (cell) => [x(valueOf(cell)), y];
      lanes.push(behind, dots(group, placeOf, (cell) => format(valueOf(cell))));
      lanes.push(label(CHART_WIDTH, y, "end", figure, "strong"));
      top += laneHeight;
    }
    top += gap / 2;
  }
  const axis = x.ticks.map((tick) => [
    rule(x(tick), 0, x(tick), top, tick === 1 ? "limit" : "grid"),
    label(x(tick), top + 12, "middle", formatTick(tick)),
  ]);
  return chart(top + 22, title, axis, lanes);
}

const columnsOf = (shown) => [...new Set(shown.map((cell) => cell.column))];

function drawSpeedups() {
  const shown = cells.filter((cell) => cell.change?.speedup);
  if (shown.length === 0) return;
  const valueOf = (cell) => cell.change.speedup;
  const lane = ({ layer, column, x, y }) => {
    const { speedup } = column.layers.find((entry) => entry.layer === layer);
    const [start, end] = extent([x(1), x(speedup)]);
    const bar = svg("rect", { x: start, y: y - 6, width: Math.max(end - start, 1), height: 12, fill: column.colour });
    return { behind: bar, figure: formatRatio(speedup) };
  };
  const domain = widened(extent([0.8, 1.25, ...shown.map(valueOf)]), 1.1);
  const formatTick = (tick) => `${formatAmount(tick)}×`;
  showIn(
    "speedup",
    laneChart({ title: "Speed-up by layer", shown, valueOf, domain, format: formatRatio, formatTick, lane }),
    legend(columnsOf(shown), (column) => ` over ${columns[column.baseline].label}`),
  );
}

function drawBudgets() {
  const valueOf = (cell) => cell.result.accuracy?.budget_used;
  const shown = cells.filter((cell) => valueOf(cell) !== undefined);
  if (shown.length === 0) return;
  const lane = ({ group }) => ({ figure: formatBudget(extent(group.map(valueOf))[1]) });
  const domain = [1e-3, shown.some((cell) => valueOf(cell) > 2) ? 100 : 2];
  const ends = new Map([[domain[0], "≤ "], [100, "≥ "]]);
  const formatTick = (tick) => (ends.get(tick) ?? "") + formatAmount(tick);
  showIn(
    "budget",
    laneChart({ title: "Error budget used by layer", shown, valueOf, domain, format: formatBudget, formatTick, lane }),
    legend(columnsOf(shown)),
  );
}

/** The ceilings of the types that the column's cases use, as {column, dtype, gflops, bandwidth}. */
function roofsOf(column, shown) {
  const { gflops = {}, gbytes_per_s: bandwidth } = column.device.ceilings ?? {};
  // Quantized activations may reach the ceiling of 4-bit weights, or else that of bytes, whatever the case's type.
  const narrowest = "q4_0" in gflops ? "q4_0" : "qasymm8_signed";
  const quantizes = ({ accuracy }) => accuracy?.declares?.some((word) => word.startsWith("int8_activations"));
  const typesOf = ({ row, result }) => (quantizes(result) ? [row.dtype, narrowest] : [row.dtype]);
  const used = new Set(shown.filter((cell) => cell.column === column).flatMap(typesOf));
  return Object.entries(gflops)
    .filter(([dtype, peak]) => dtype === "f32" || (used.has(dtype) && peak !== gflops.f32))
    .map(([dtype, peak]) => ({ column, dtype, gflops: peak, bandwidth }))
    .filter((roof) => roof.gflops > 0 && roof.bandwidth > 0);
}

function drawRoofline() {
  const shown = cells.filter(({ result: { timing } }) => timing?.gflops > 0 && timing.gbytes_per_s > 0);
  if (shown.length === 0) return;
  const [height, left, right, top, bottom] = [330, 68, CHART_WIDTH - 4, 6, 292];
  const rate = (cell) => cell.result.timing.gflops;
  const intensity = (cell) => rate(cell) / cell.result.timing.gbytes_per_s;
  const ridge = (roof) => roof.gflops / roof.bandwidth;
  const roofs = columnsOf(shown).flatMap((column) => roofsOf(column, shown));
  const across = widened(extent([...shown.map(intensity), ...roofs.map(ridge)]), 1.6);
  const roofStart = (roof) => roof.bandwidth * across[0];
  const rates = [...shown.map(rate), ...roofs.flatMap((roof) => [roof.gflops, roofStart(roof)])];
  const x = logScale(across, [left, right]);
  const y = logScale(widened(extent(rates), 1.6), [bottom, top]);

  const roofLine = (roof) =>
    svg(
      "path",
      {
        d: `M${left},${y(roofStart(roof))}L${x(ridge(roof))},${y(roof.gflops)}H${right}`,
        stroke: roof.column.colour,
        class: roof.dtype === "f32" ? "roof" : "roof other",
      },
      svg("title", {}, `${roof.column.label}, ${roof.dtype}: ${formatRate(roof.gflops, "FLOP")}`),
    );
  const describe = (cell) => {
    const timing = cell.result.timing;
    return formatRate(rate(cell), "FLOP") + (timing.roofline ? `, ${formatRoof(timing, " of the roof")}` : "");
  };
  const plot = chart(
    height,
    "Roofline",
    x.ticks.map((t) => [rule(x(t), top, x(t), bottom), label(x(t), bottom + 12, "middle", formatAmount(t))]),
    y.ticks.map((t) => [rule(left, y(t), right, y(t)), label(left - 6, y(t), "end", formatAmount(t))]),
    label((left + right) / 2, height - 8, "middle", "FLOP per byte"),
    svg("g", { transform: `translate(7 ${bottom / 2}) rotate(-90)` }, label(0, 0, "middle", "GFLOP/s")),
    roofs.map(roofLine),
    dots(shown, (cell) => [x(intensity(cell)), y(rate(cell))], describe),
  );
  showIn("roofline", plot, legend(columnsOf(shown)));
}

function drawCharts() {
  drawSpeedups();
  drawRoofline();
  drawBudgets();
}
