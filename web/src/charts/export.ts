import { type Cell, download, downloadCsv } from "../lib/download";
import { markup, plain } from "../lib/labels";
import { theme } from "../lib/theme";
import { type Chart, highestOf, legendOf } from "./chart";
import { PALETTES } from "./palette";
import { figureOf, loadPlotly } from "./plotly";

/** The figure at the size of a slide, with its legend, and a caption that says what it shows. */
export async function exportSvg(name: string, chart: Chart, caption: string) {
  const { data, layout } = figureOf(chart, theme.value);
  const { ink, paper, density } = PALETTES[theme.value];
  const font = { ...layout.font, size: 16, color: ink };
  for (const name of ["x", "y"] as const) {
    const title = { text: markup(chart[name].label), font: { ...font, size: 19 } };
    Object.assign(layout[`${name}axis`] ?? {}, {
      title,
      linecolor: ink,
      tickcolor: ink,
      ticklen: 6,
    });
  }
  if (chart.image) {
    const colorscale = density.map((colour, i): [number, string] => [
      i / (density.length - 1),
      colour,
    ]);
    const style = { colorscale, zmin: 0, zmax: highestOf(chart.image), zsmooth: "best" } as const;
    data.push({ type: "heatmap", ...chart.image, ...style });
  }
  Object.assign(layout, {
    paper_bgcolor: paper,
    font,
    margin: { l: 88, r: 24, t: 84, b: 76 },
    title: { text: markup(caption), font, x: 0.11, y: 0.96, yanchor: "top" },
    showlegend: legendOf(chart).length > 1,
    legend: {
      bgcolor: "transparent",
      orientation: "h",
      x: 0,
      y: 1,
      yanchor: "bottom",
      font: { size: 14 },
    },
  });
  const size = { format: "svg", width: 800, height: 560 } as const;
  const url = await (await loadPlotly()).toImage({ data, layout }, size);
  download(`${name}.svg`, "image/svg+xml", decodeURIComponent(url.slice(url.indexOf(",") + 1)));
}

/** One row for each point, at full precision. */
export function exportCsv(name: string, { x, y, series, image }: Chart) {
  const axes = [plain(x.label), plain(y.label)];
  if (image) {
    const cells = image.z.flatMap((row, j) => row.map((z, i) => [image.x[i], image.y[j], z]));
    return downloadCsv(name, [[...axes, "density"], ...cells]);
  }
  const extras = (["error", "low", "high"] as const).filter((key) =>
    series.some((one) => one[key]),
  );
  const rows = series.flatMap((one) =>
    one.x.flatMap((at, i): Cell[][] =>
      at === null ? [] : [[plain(one.name), at, one.y[i], ...extras.map((key) => one[key]?.[i])]],
    ),
  );
  downloadCsv(name, [["series", ...axes, ...extras], ...rows]);
}
