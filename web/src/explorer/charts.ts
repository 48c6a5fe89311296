import { type Chart, estimates, imageChart, type Series } from "../charts/chart";
import { describe, sub, symbol } from "../lib/labels";
import { centres, extent, padded } from "../lib/numbers";
import type { Histogram, Parameters, Section, Statistic } from "../lib/types";
import { type Frame, type Layer, type Measured, rangeOf } from "./frames";
import { type Dimension, type Layout, simulatedAt } from "./layout";

const SIMULATION = "simulation";

const unversioned = (model: string) => model.replace(/@.*/, "");

const cells = ({ edges, density, error }: Histogram) => ({ x: centres(edges), y: density, error });

export function histogramChart(
  { wish, histogram }: Frame,
  layers: Layer[],
  simulated?: Histogram,
): Chart | undefined {
  if (!histogram) return undefined;
  const series = layers.flatMap(({ model, histogram: own }, colour): Series[] => {
    const name = `${colour ? model : unversioned(model)}${own?.extrapolated ? ", extrapolated" : ""}`;
    const kind = colour ? "line" : "area";
    return own ? [{ name, kind, colour, dashed: own.extrapolated, ...cells(own) }] : [];
  });
  if (simulated)
    series.push({ name: SIMULATION, kind: "points", colour: "ink", size: 5, ...cells(simulated) });
  const highest = Math.max(...series.flatMap(({ y }) => y.map(Number)));
  const name = symbol(wish.observable);
  return {
    x: { label: name, range: rangeOf(histogram.edges) },
    y: { label: `p(${name})`, range: [0, 1.25 * highest] },
    series,
  };
}

export function densityChart({ wish, density }: Frame): Chart | undefined {
  if (!density) return undefined;
  const [x = [], y = []] = density.edges.map(centres);
  const z = y.map((_, row) => density.density.map((column) => column[row] ?? 0));
  return imageChart(symbol(wish.partner ?? ""), symbol(wish.observable), { x, y, z });
}

export function statisticLabel(statistic: Statistic, observable: string) {
  const labels = { susceptibility: "χ", skewness: sub("B", "3"), kurtosis: sub("B", "4") };
  return statistic in labels ? labels[statistic as keyof typeof labels] : `⟨${symbol(observable)}⟩`;
}

export function momentChart(
  statistic: Statistic,
  { wish: { couplingName = "", observable } }: Frame,
  layers: Layer[],
  measured: Measured[],
): Chart | undefined {
  const range = layers[0]?.scan?.range;
  if (!range) return undefined;
  const curves = layers.map(
    ({ model, scan }, colour): Series => ({
      name: colour ? model : unversioned(model),
      kind: "line",
      colour,
      x: scan?.points.map(({ coupling }) => coupling) ?? [],
      ...estimates(scan?.points.map((point) => point[statistic]) ?? []),
    }),
  );
  const points: Series = {
    name: SIMULATION,
    kind: "points",
    colour: "ink",
    x: measured.map(({ ensemble }) => ensemble.parameters[couplingName] ?? null),
    ids: measured.map(({ ensemble }) => ensemble.id),
    ...estimates(measured.map(({ moments }) => moments[statistic])),
  };
  const gaussian = { skewness: 0, kurtosis: 3 }[statistic as string];
  return {
    x: { label: symbol(couplingName), range: padded(range, 0.04) },
    y: { label: statisticLabel(statistic, observable) },
    series: [...curves, points],
    rules: gaussian === undefined ? [] : [{ axis: "y", at: gaussian }],
  };
}

/** One curve for the lowest transition at each place, one for the next, and so on. */
export function transitionLines(points: Section[], along: string) {
  const count = Math.max(0, ...points.map(({ transitions }) => transitions.length));
  return Array.from({ length: count }, (_, index) => ({
    along: points.map(({ parameters }) => parameters[along] ?? null),
    ...estimates(points.map(({ transitions }) => transitions[index]?.beta_pc)),
  }));
}

/** A model that does not interpolate gets a narrow strip at each mass. */
function supportBand(points: Section[], mass: Dimension, interpolates: boolean): Series {
  const half = (mass.range[1] - mass.range[0]) / 60;
  const edges = points.flatMap(({ parameters, range }) => {
    const x = parameters[mass.name] ?? 0;
    return interpolates
      ? [{ x, range }]
      : [
          { x: x - half, range },
          { x: x + half, range },
          { x, range: null },
        ];
  });
  return {
    name: "supported",
    kind: "band",
    colour: 0,
    x: edges.map(({ x }) => x),
    y: [],
    low: edges.map(({ range }) => range?.[0] ?? null),
    high: edges.map(({ range }) => range?.[1] ?? null),
  };
}

export function simulatedPoints(simulated: Parameters[], along: string, coupling: string): Series {
  return {
    name: "simulated",
    kind: "points",
    colour: "muted",
    size: 4,
    x: simulated.map((at) => at[along] ?? null),
    y: simulated.map((at) => at[coupling] ?? null),
    notes: simulated.map(describe),
  };
}

export function supportChart(
  points: Section[],
  layout: Layout,
  mass: Dimension,
  coupling: string,
): Chart {
  const simulated = simulatedAt(layout, {});
  const kind = layout.interpolates ? "line" : "points";
  const couplings = extent([
    ...simulated.map((at) => at[coupling]),
    ...points.flatMap(({ range }) => range ?? []),
  ]);
  const lines = transitionLines(points, mass.name).map(
    ({ along, y }): Series => ({ name: symbol("beta_pc"), kind, colour: 0, x: along, y }),
  );
  return {
    x: { label: symbol(mass.name), range: padded(mass.range, 0.05) },
    y: { label: symbol(coupling), range: couplings && padded(couplings, 0.05) },
    series: [
      supportBand(points, mass, layout.interpolates),
      ...lines,
      simulatedPoints(simulated, mass.name, coupling),
    ],
  };
}
