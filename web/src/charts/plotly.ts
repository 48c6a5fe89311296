/** Charts in Plotly's terms. Margins are fixed and the legend is the page's own, because measuring
 * text is the slow part of a redraw. */
import type { Annotations, Config, Data, Layout, LayoutAxis, Shape } from "plotly.js";
import { formatEstimate } from "../lib/format";
import { markup } from "../lib/labels";
import type { Theme } from "../lib/theme";
import { type Axis, type Chart, legendOf, type Rule, type Series } from "./chart";
import { colourOf, PALETTES, shapeOf } from "./palette";

export const plotly = import("plotly.js-cartesian-dist-min").then((module) => module.default);

export const MARGIN = { l: 60, r: 12, t: 8, b: 42, pad: 0 };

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

function axisOf(axis: Axis, theme: Theme, zoomable = false): Partial<LayoutAxis> {
  const palette = PALETTES[theme];
  return {
    title: { text: markup(axis.label), font: { color: palette.ink, size: 13 }, standoff: 8 },
    type: axis.log ? "log" : "linear",
    ...(axis.range && { range: axis.log ? axis.range.map(Math.log10) : [...axis.range] }),
    ...(axis.whole && { tickformat: ",~f" }),
    fixedrange: !zoomable,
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
  if (chart.image) {
    const colorscale = palette.density.map((colour, i, all) => [i / (all.length - 1), colour]);
    const style = { zmin: 0, zsmooth: "fast", showscale: false, hoverinfo: "skip" };
    const zmax = Math.max(...chart.image.z.map((row) => Math.max(...row)));
    data.unshift({ type: "heatmap", ...chart.image, ...style, zmax, colorscale } as Data);
  }
  const layout: Partial<Layout> = {
    margin: MARGIN,
    font: { family: "Inter, Helvetica, Arial, sans-serif", size: 11, color: palette.muted },
    paper_bgcolor: palette.paper,
    plot_bgcolor: palette.paper,
    xaxis: axisOf(chart.x, theme, chart.zoomable),
    yaxis: axisOf(chart.y, theme),
    shapes: rules.flatMap((rule) => ruleShapes(rule, theme)),
    annotations: rules.filter((rule) => rule.label).map(ruleLabel),
    showlegend: false,
    dragmode: chart.zoomable ? "zoom" : false,
    hovermode: "closest",
    hoverlabel: { bgcolor: palette.ink, bordercolor: palette.ink, font: { color: palette.paper } },
  };
  return { data, layout };
}
