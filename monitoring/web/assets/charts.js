// Draws each .plot with uPlot, from the JSON of a chart in charts.py. Text from data
// reaches the page only through textContent or a canvas, so it can never become markup.
"use strict";

const FONT = "11px Inter, system-ui, sans-serif";
const LEGEND_HEIGHT = 26;
const HEAT_ROW_HEIGHT = 20;
const MARK_HEIGHT = 16;
const TIME_AXIS_HEIGHT = 26;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

const numbers = (options) => new Intl.NumberFormat("en", { maximumSignificantDigits: 3, ...options }).format;
const [plain, compact, scientific, percent] = [
  {}, { notation: "compact" }, { notation: "scientific" }, { style: "percent" },
].map(numbers);

function number(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return scientific(value);
  return size >= 1e4 ? compact(value) : plain(value);
}

function clock(timeZone) {
  const reader = (options) => {
    const { format } = new Intl.DateTimeFormat("en-GB", { timeZone, ...options });
    return (seconds) => format(seconds * 1000);
  };
  const [day, hour] = [{ day: "numeric", month: "short" }, { hour: "2-digit", minute: "2-digit" }];
  return { day: reader(day), hour: reader(hour), full: reader({ ...day, ...hour, timeZoneName: "short" }) };
}

function axis(options) {
  return { font: FONT, labelFont: FONT, stroke: colour("soft"), ticks: { show: false }, grid: { show: false }, ...options };
}

function timeAxis(time) {
  const label = (at) => (time.hour(at) === "00:00" ? time.day(at) : time.hour(at));
  return axis({ size: TIME_AXIS_HEIGHT, space: 64, values: (_, ticks) => ticks.map(label) });
}

// There is room to name only the middle bin and the two ends. The tooltip names them all.
function binAxis(bins) {
  const last = bins.length - 1;
  const named = last < 4 ? [...bins.keys()] : [0, Math.round(last / 2), last];
  return axis({ size: 26, splits: () => named.map((i) => i + 0.5), values: () => named.map((i) => bins[i]) });
}

function numberAxis(label) {
  return axis({ size: 26, label, labelSize: 14, values: (_, ticks) => ticks.map((at) => at == null ? null : number(at)) });
}

function valueAxis(format) {
  const grid = { stroke: colour("rule"), width: 1 };
  return axis({ size: 46, space: 26, grid, values: (_, ticks) => ticks.map(format) });
}

function series({ label, tone, style }) {
  const stroke = colour(tone);
  // A value between two gaps has no line to stand on, so it gets a dot.
  const isLonely = (all, at) => all[at] != null && all[at - 1] == null && all[at + 1] == null;
  const lonely = (plot, i) => [...plot.data[i].keys()].filter((at) => isLonely(plot.data[i], at));
  const line = { label, stroke, width: 1.5, points: { show: false, size: 4, fill: stroke, filter: lonely } };
  const bars = (share) => ({ points: { show: false }, width: 0, fill: stroke, paths: uPlot.paths.bars({ size: [share, 80] }) });
  const styles = {
    line: () => ({}),
    dashed: () => ({ dash: [4, 4], width: 1.25 }),
    dots: () => ({ points: { show: true, size: 6, fill: stroke } }),
    bars: () => bars(0.5),
    backdrop: () => ({ ...bars(0.94), fill: colour("band"), width: 1 }),
  };
  return { ...line, ...styles[style]() };
}

// Incidents as a tint behind the data; releases and change points as labelled rules over it.
function annotations({ shades, marks }) {
  const x = (plot, at) => plot.valToPos(at, "x", true);
  const inside = (paint) => (plot) => {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, 0, bbox.width, bbox.top + bbox.height);
    ctx.clip();
    paint(plot, ctx, bbox);
    ctx.restore();
  };
  const tint = inside((plot, ctx, { top, height }) => {
    ctx.fillStyle = colour("shade");
    for (const [from, to] of shades) ctx.fillRect(x(plot, from), top, x(plot, to) - x(plot, from), height);
  });
  const rules = inside((plot, ctx, { left, top, width, height }) => {
    Object.assign(ctx, { font: plot.axes[0].font[0], fillStyle: colour("ink"), textAlign: "left", textBaseline: "bottom" });
    let taken = Infinity;
    for (const [at, label] of [...marks].reverse()) {
      const [position, length] = [x(plot, at), ctx.measureText(label).width];
      if (position < left || position > left + width) continue;
      ctx.fillRect(position, top, uPlot.pxRatio, height);
      const start = Math.max(left, Math.min(position - length / 2, left + width - length));
      if (start + length + 6 > taken) continue;
      ctx.fillText(label, start, top - 2);
      taken = start;
    }
  });
  return { drawClear: [tint], draw: [rules] };
}

function tooltip(describe) {
  const tip = Object.assign(document.createElement("div"), { className: "tip", hidden: true });
  return {
    ready: [(plot) => plot.over.append(tip)],
    setCursor: [(plot) => {
      const { idx, left, top } = plot.cursor;
      tip.hidden = idx == null || left < 0;
      if (tip.hidden) return;
      tip.textContent = describe(idx, top).join("\n");
      const flipped = left > plot.over.clientWidth / 2;
      tip.style.translate = `${flipped ? left - tip.offsetWidth - 10 : left + 10}px ${Math.max(0, top - tip.offsetHeight)}px`;
    }],
  };
}

// Never so tight that noise looks like news.
function valueRange(low, high, fromZero) {
  if (!low && !high) return [0, 1];
  if (fromZero) return uPlot.rangeNum(Math.min(0, low), high, 0.1, true);
  const slack = Math.max(0, 0.1 * Math.max(-low, high) - (high - low)) / 2;
  return uPlot.rangeNum(low - slack, high + slack, 0.1, true);
}

function lines(chart) {
  const format = chart.percent ? percent : number;
  const time = chart.zone && clock(chart.zone);
  // A step or a bin is drawn at its middle, with an empty point beyond each end. Bars need even spacing.
  const width = chart.step ?? 0;
  const middles = chart.x.map((at) => at + width / 2);
  const margin = chart.bins ? width : width / 2;
  const x = [middles[0] - margin, ...middles, middles.at(-1) + margin];
  const columns = [...chart.series.map((s) => s.values), ...(chart.band ?? [])].map((values) => [null, ...values, null]);
  const describe = (point) => {
    const i = Math.min(Math.max(point - 1, 0), chart.x.length - 1);
    const name = time ? time.full(chart.x[i]) : chart.bins?.[i] ?? `${chart.x_label} ${number(chart.x[i])}`;
    return [name, ...chart.series.filter((s) => s.values[i] != null).map((s) => `${s.label}: ${format(s.values[i])}`)];
  };
  const edge = { stroke: "transparent", width: 0.1, points: { show: false }, class: "unlisted" };
  const last = chart.series.length;
  const markers = {
    stroke: (_, i) => colour(chart.series[i - 1]?.tone),
    dash: (_, i) => (chart.series[i - 1]?.style === "dashed" ? "dashed" : "solid"),
  };
  return {
    data: [x, ...columns],
    series: [{}, ...chart.series.map(series), ...(chart.band ? [edge, edge] : [])],
    bands: chart.band ? [{ series: [last + 2, last + 1], fill: colour("band") }] : [],
    scales: {
      x: { time: Boolean(time), distr: chart.log_x ? 3 : 1, ...(chart.bins && { range: [0, chart.bins.length] }) },
      y: { range: (_, low, high) => valueRange(low, high, chart.from_zero) },
    },
    axes: [time ? timeAxis(time) : chart.bins ? binAxis(chart.bins) : numberAxis(chart.x_label), valueAxis(format)],
    padding: [MARK_HEIGHT, 18, 0, 0],
    legend: { live: false, markers },
    cursor: { y: false, points: { show: false }, drag: { x: Boolean(time) } },
    plugins: [{ hooks: annotations(chart) }, { hooks: tooltip(describe) }],
  };
}

// Each row is a string with one character a cell: a level from 0 to 3, or a space where nothing was measured.
function heat(chart) {
  const time = clock(chart.zone);
  const fills = [0, 1, 2, 3].map((level) => colour(`heat-${level}`));
  const edges = [...chart.x, chart.x.at(-1) + chart.step];
  const cells = (plot) => {
    const { ctx, bbox } = plot;
    const [xs, height] = [edges.map((at) => Math.round(plot.valToPos(at, "x", true))), bbox.height / chart.rows.length];
    const gap = xs[1] - xs[0] > 5 * uPlot.pxRatio ? 1 : 0;
    chart.rows.forEach((row, r) => [...row].forEach((level, c) => {
      if (level === " ") return;
      ctx.fillStyle = fills[level];
      ctx.fillRect(xs[c], bbox.top + r * height + uPlot.pxRatio, xs[c + 1] - xs[c] - gap, height - 2 * uPlot.pxRatio);
    }));
  };
  const describe = (i, top) => {
    const row = Math.min(Math.floor(top / HEAT_ROW_HEIGHT), chart.rows.length - 1);
    return [chart.names[row], time.full(chart.x[i]), chart.levels[chart.rows[row][i]]];
  };
  return {
    height: MARK_HEIGHT + chart.rows.length * HEAT_ROW_HEIGHT + TIME_AXIS_HEIGHT,
    data: [chart.x.map((at) => at + chart.step / 2), chart.x.map(() => 0)],
    series: [{}, { show: false }],
    scales: { x: { range: [edges[0], edges.at(-1)] }, y: { range: [0, 1] } },
    axes: [timeAxis(time), { show: false }],
    padding: [MARK_HEIGHT, 18, 0, 18],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    plugins: [{ hooks: { draw: [cells] } }, { hooks: annotations(chart) }, { hooks: tooltip(describe) }],
  };
}

const drawn = new Map();

function draw(element) {
  const chart = JSON.parse(element.firstElementChild.textContent);
  const { data, ...options } = (chart.rows ? heat : lines)(chart);
  const tzDate = (at) => uPlot.tzDate(new Date(at * 1000), chart.zone);
  const size = { width: element.clientWidth, height: element.clientHeight - LEGEND_HEIGHT };
  drawn.get(element)?.destroy();
  drawn.set(element, new uPlot({ ...size, tzDate, ...options }, data, element));
}

// A report may hold hundreds of charts, so each is drawn only as it nears the screen.
const nearing = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) if (isIntersecting && !drawn.has(target)) draw(target);
}, { root: document, rootMargin: "600px" });
const resized = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const plot = drawn.get(target);
    if (plot && plot.width !== target.clientWidth) plot.setSize({ width: target.clientWidth, height: plot.height });
  }
});
const plots = document.querySelectorAll(".plot");
for (const element of plots) {
  nearing.observe(element);
  resized.observe(element);
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => [...drawn.keys()].forEach(draw));
addEventListener("beforeprint", () => plots.forEach(draw));
