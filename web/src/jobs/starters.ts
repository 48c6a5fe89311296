/** Requests that work as they stand, for forms to start from. They go by the names of fields, so a
 * new kind that takes a dataset, a model or a theory needs nothing here. */
import { layoutOf, openingPlace, simulatedAt } from "../explorer/layout";
import { newestModel } from "../explorer/ModelChoice";
import type { Offers } from "../forms/Fields";
import { fieldsOf } from "../forms/shapes";
import { get, getAll, type Page, withQuery } from "../lib/api";
import { extent } from "../lib/numbers";
import type { Schema } from "../lib/openapi";
import type { Analysis, DatasetEntry, JsonObject, Model, ModelEntry } from "../lib/types";

export interface Stock {
  offers: Offers;
  model?: Model;
  criticalMasses: number[];
  sampler?: string;
}

export async function loadStock(signal: AbortSignal): Promise<Stock> {
  const [datasets, models, model, critical, trained] = await Promise.all([
    getAll<DatasetEntry>("datasets", signal),
    getAll<ModelEntry>("models", signal),
    newestModel(signal),
    get<Page<Analysis>>(withQuery("analyses", { kind: "critical-mass", limit: 50 }), signal),
    get<Page<Analysis>>(withQuery("analyses", { kind: "train-sampler", limit: 50 }), signal),
  ]);
  const names = (list: { name: string }[]) => [...new Set(list.map(({ name }) => name).reverse())];
  const done = critical.items.filter(({ state }) => state === "succeeded").reverse();
  return {
    offers: { dataset: names(datasets), model: names(models), observable: model?.observables },
    model,
    sampler: trained.items.find(({ state }) => state === "succeeded")?.spec.name?.toString(),
    criticalMasses: [...new Map(done.map(({ id, spec }) => [spec.model, id])).values()],
  };
}

const SPINS = { name: "o-n", n: 4, shape: [8, 8], beta: 1 };

const ANNEALING = {
  theory: { name: "scalar", shape: [8, 8], m2: 10 },
  to: { m2: 1 },
};

const STUDY = {
  job: { kind: "anneal", ...ANNEALING, work: "biased", walkers: 4096 },
  grid: { L: [4, 8, 12], epsilon: [1, 2, 5, 10], steps: [250, 500, 1000] },
};

function gridOf(model?: Model): JsonObject | undefined {
  if (!model) return undefined;
  const layout = layoutOf(model);
  const place = openingPlace(layout);
  const { coupling } = layout;
  const range = coupling && extent(simulatedAt(layout, place).map((at) => at[coupling]));
  return range ? { ...place, [coupling]: { from: range[0], to: range[1], count: 41 } } : place;
}

function special(kind: string, { model, criticalMasses, sampler }: Stock): JsonObject {
  const starters: Record<string, JsonObject> = {
    interpolate: { grid: gridOf(model) },
    tricritical: { variable: "nt", jobs: criticalMasses.length ? criticalMasses : undefined },
    sample: { dataset: "o4", theory: SPINS },
    anneal: ANNEALING,
    "train-sampler": { name: "drift", method: "nets", theory: SPINS, to: { beta: 1.1 } },
    compare: { samplers: sampler && [sampler] },
    sweep: STUDY,
    scaling: STUDY,
  };
  return starters[kind] ?? {};
}

export function starter(kind: string, shapes: Schema[], stock: Stock): JsonObject {
  const usual: JsonObject = {
    ...ANNEALING,
    dataset: stock.offers.dataset?.[0],
    model: stock.model?.name,
  };
  const required = fieldsOf(shapes, { kind }).filter((field) => field.required);
  const entries = Object.entries({
    ...Object.fromEntries(required.map(({ name }) => [name, usual[name]])),
    ...special(kind, stock),
  });
  return { kind, ...Object.fromEntries(entries.filter(([, value]) => value !== undefined)) };
}
