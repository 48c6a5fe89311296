/** Charts in Plotly's terms. Margins are fixed, and the legend and the axes' titles are the page's
 * own, because measuring text is the slow part of a redraw. */
import type { Annotations, Config, Data, Layout, LayoutAxis, Shape } from "plotly.js";
import { formatEstimate, formatNumber } from "../lib/format";
import { markup } from "../lib/labels";
import { distinct, extent } from "../lib/numbers";
import type { Theme } from "../lib/theme";
import { type Chart, legendOf, type Rule, type Series } from "./chart";
import { colourOf, PALETTES, shapeOf } from "./palette";

/** Loaded at the first call, so that a view without figures does not wait for it. */
export const loadPlotly = async () => (await import("plotly.js-cartesian-dist-min")).default;

export const MARGIN = { l: 60, r: 12, t: 8, b: 40, pad: 0 };

export const CONFIG = {
  displayModeBar: false,
  showSendToCloud: false,
  showTips: false,
  showAxisDragHandles: false,
  doubleClick: "reset",
} as Partial<Config>;

const translucent = (colour: string, opacity: number) =>
  colour +
  Math.round(255 * opacity)
    .toString(16)
    .padStart(2, "0");

/** One closed outline for each unbroken run of points. */
function bandOutline({ x, y, error, low, high }: Series) {
  const outline = { x: [] as (number | null)[], y: [] as (number | null)[] };
  let run: [number, number, number][] = [];
  for (let i = 0; i <= x.length; i++) {
    const [at, centre, spread] = [x[i], y[i], error?.[i]];
    const known = centre != null && spread != null;
    const [from, to] = known ? [centre - spread, centre + spread] : [low?.[i], high?.[i]];
    if (at != null && from != null && to != null) {
      run.push([at, from, to]);
    } else if (run.length) {
      const back = [...run].reverse();
      outline.x.push(...run.map((point) => point[0]), ...back.map((point) => point[0]), null);
      outline.y.push(...run.map((point) => point[1]), ...back.map((point) => point[2]), null);
      run = [];
    }
  }
  return outline;
}

function hoverText({ name, x, y, error, notes }: Series) {
  return y.map((value, i) => {
    const shown = formatEstimate(value === null ? null : { value, error: error?.[i] ?? null });
    return markup(notes?.[i] ?? `${name}: ${shown} at ${Number(x[i]?.toPrecision(7))}`);
  });
}

function tracesOf(series: Series, theme: Theme, listed: boolean): Data[] {
  const colour = colourOf(series.colour, theme);
  const { kind, x, y, error } = series;
  const shared = { type: "scatter", name: markup(series.name), showlegend: listed } as const;
  const hover = { hoverinfo: "text", hovertext: hoverText(series) } as const;
  if (kind === "points") {
    const marker = {
      symbol: shapeOf(series),
      size: series.size ?? 6.5,
      color: series.hollow ? translucent(PALETTES[theme].paper, 0) : colour,
      line: { color: colour, width: series.hollow ? 1.3 : 0 },
    };
    const bars = error && { type: "data", array: error, color: colour, thickness: 1.2, width: 0 };
    const customdata = series.ids;
    return [
      { ...shared, ...hover, mode: "markers", x, y, marker, error_y: bars, customdata } as Data,
    ];
  }
  const outline = bandOutline(series);
  const band: Data = {
    ...shared,
    ...outline,
    showlegend: listed && kind === "band",
    mode: "none",
    fill: "toself",
    fillcolor: translucent(colour, kind === "band" ? 0.14 : 0.24),
    hoverinfo: "skip",
  };
  const line: Data = {
    ...shared,
    ...hover,
    mode: "lines",
    x,
    y,
    line: { color: colour, width: series.thin ? 1 : 2, dash: series.dashed ? "dot" : "solid" },
    ...(kind === "area" && { fill: "tozeroy", fillcolor: translucent(colour, 0.08) }),
  };
  return [...(outline.x.length ? [band] : []), ...(kind === "band" ? [] : [line])];
}

/** At the values themselves if they are few, or else at 1, 2 and 5 in each decade, or at 1 alone. */
function logTicks(values: (number | null)[]) {
  const levels = distinct(values.map((value) => value ?? undefined));
  const [low = 1, high = 1] = extent(levels)?.map(Math.log10) ?? [];
  const decades = Array.from(
    { length: Math.ceil(high - low) + 4 },
    (_, i) => Math.floor(low) - 2 + i,
  );
  const digits = high - low > 3 ? [1] : high - low > 0.7 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  const isFew =
    levels.length <= 6 && levels.every((level) => level === Number(level.toPrecision(4)));
  const tickvals = isFew
    ? levels
    : decades.flatMap((decade) => digits.map((digit) => digit * 10 ** decade));
  return { tickvals, ticktext: tickvals.map((tick) => formatNumber(tick, 4)) };
}

function axisOf(chart: Chart, name: "x" | "y", theme: Theme): Partial<LayoutAxis> {
  const palette = PALETTES[theme];
  const axis = chart[name];
  const points = chart.series.filter(({ kind }) => kind === "points");
  return {
    ...(axis.log && logTicks(points.flatMap((series) => series[name]))),
    tickangle: 0,
    showgrid: !chart.image,
    type: axis.log ? "log" : "linear",
    ...(axis.range && { range: axis.log ? axis.range.map(Math.log10) : [...axis.range] }),
    ...(axis.whole && { tickformat: ",~f" }),
    fixedrange: !(chart.zoomable && name === "x"),
    exponentformat: "power",
    gridcolor: palette.grid,
    zeroline: false,
    showline: true,
    mirror: true,
    linecolor: palette.frame,
    ticks: "inside",
    ticklen: 4,
    tickcolor: palette.frame,
    ticklabelstandoff: 3,
  } as Partial<LayoutAxis>;
}

function ruleShapes({ axis, at, error }: Rule, theme: Theme): Partial<Shape>[] {
  const across = (from: number, to: number): Partial<Shape> =>
    axis === "x"
      ? { x0: from, x1: to, yref: "paper", y0: 0, y1: 1 }
      : { y0: from, y1: to, xref: "paper", x0: 0, x1: 1 };
  const color = PALETTES[theme].muted;
  const line = { type: "line", ...across(at, at), line: { color, width: 1, dash: "dot" } } as const;
  if (!error) return [line];
  const fill = { fillcolor: translucent(color, 0.12), line: { width: 0 }, layer: "below" } as const;
  return [line, { type: "rect", ...across(at - error, at + error), ...fill }];
}

function ruleLabel({ axis, at, label = "" }: Rule): Partial<Annotations> {
  const place: Partial<Annotations> =
    axis === "x"
      ? { x: at, yref: "paper", y: 1, xanchor: "left", yanchor: "top" }
      : { y: at, xref: "paper", x: 1, xanchor: "right", yanchor: "bottom" };
  return { text: markup(label), showarrow: false, borderpad: 3, ...place };
}

export function figureOf(chart: Chart, theme: Theme): { data: Data[]; layout: Partial<Layout> } {
  const palette = PALETTES[theme];
  const legend = legendOf(chart);
  const rules = chart.rules ?? [];
  const data = chart.series.flatMap((series) => tracesOf(series, theme, legend.includes(series)));
  const layout: Partial<Layout> = {
    margin: MARGIN,
    font: { family: "Inter, Helvetica, Arial, sans-serif", size: 11, color: palette.muted },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    xaxis: axisOf(chart, "x", theme),
    yaxis: axisOf(chart, "y", theme),
    shapes: rules.flatMap((rule) => ruleShapes(rule, theme)),
    annotations: rules.filter((rule) => rule.label).map(ruleLabel),
    showlegend: false,
    dragmode: chart.zoomable ? "zoom" : false,
    hovermode: "closest",
    hoverlabel: { bgcolor: palette.ink, bordercolor: palette.ink, font: { color: palette.paper } },
  };
  return { data, layout };
}
