import { type Cell, download, downloadCsv } from "../lib/download";
import { markup, plain } from "../lib/labels";
import { theme } from "../lib/theme";
import { type Chart, legendOf } from "./chart";
import { PALETTES } from "./palette";
import { figureOf, plotly } from "./plotly";

/** The figure at the size of a slide, with its legend, and a caption that says what it shows. */
export async function exportSvg(name: string, chart: Chart, caption: string) {
  const { data, layout } = figureOf(chart, theme.value);
  const font = { ...layout.font, size: 16, color: PALETTES[theme.value].ink };
  for (const axis of [layout.xaxis, layout.yaxis]) {
    Object.assign(axis ?? {}, { linecolor: font.color, tickcolor: font.color, ticklen: 6 });
    Object.assign(axis?.title ?? {}, { font: { ...font, size: 19 } });
  }
  Object.assign(layout, {
    font,
    margin: { l: 88, r: 24, t: 84, b: 64 },
    title: { text: markup(caption), font, x: 0.11, y: 0.96, yanchor: "top" },
    showlegend: legendOf(chart).length > 1,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", font: { size: 14 } },
  });
  const size = { format: "svg", width: 800, height: 560 } as const;
  const url = await (await plotly).toImage({ data, layout }, size);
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
