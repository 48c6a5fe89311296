import { useMemo } from "preact/hooks";
import { Figure } from "../charts/Figure";
import { Cursor } from "../charts/handles";
import { cached, getAll, path } from "../lib/api";
import { formatEstimate, formatNumber } from "../lib/format";
import { describe, Label, symbol } from "../lib/labels";
import { useChase, useLoad } from "../lib/load";
import { agrees, roundTo, stepFor } from "../lib/numbers";
import { numberIn, setQuery, useRoute } from "../lib/route";
import {
  type Dataset,
  type DatasetEntry,
  type Ensemble,
  type Histogram,
  STATISTICS,
  type Statistic,
} from "../lib/types";
import { Badge, PageHead, Toggle } from "../ui/controls";
import { Problem, Warnings } from "../ui/states";
import { goToTransition, keyOf, moveTo, Sliders, SupportMap } from "./Controls";
import { densityChart, histogramChart, momentChart } from "./charts";
import {
  type Frame,
  isOutside,
  type Layer,
  loadFrame,
  loadLayer,
  loadMeasured,
  type Measured,
  simulatedTarget,
  type Wish,
} from "./frames";
import { type Layout, openingPlace } from "./layout";
import { type Choice, ModelChoice, WithModel } from "./ModelChoice";

/** Errors are asked for once the sliders have rested so long. */
const REST_MS = 160;
const MOST_OVERLAYS = 5;
const NOTHING_MEASURED: Measured[] = [];

function wishOf({ layout, observable }: Choice, query: Record<string, string>): Wish {
  const place = openingPlace(layout);
  for (const { name } of layout.dimensions)
    place[name] = numberIn(query[keyOf(name)]) ?? place[name] ?? 0;
  const others = layout.model.observables.filter((name) => name !== observable);
  return {
    model: layout.reference,
    observable,
    partner: others.includes("plaq") ? "plaq" : others[0],
    place,
    couplingName: layout.coupling,
    coupling: layout.coupling ? numberIn(query[keyOf(layout.coupling)]) : undefined,
    offset: numberIn(query.offset) ?? 0,
    extrapolate: query.extrapolate === "true",
  };
}

/** A model outlives its dataset, and then has no ensembles to show. */
async function ensemblesOf({ model }: Layout, signal: AbortSignal): Promise<Ensemble[]> {
  const datasets = await getAll<DatasetEntry>("datasets", signal);
  const name = datasets.find((dataset) => dataset.name === model.provenance.dataset)?.name;
  return name ? (await cached<Dataset>(path`datasets/${name}`, signal)).ensembles : [];
}

/** The ensembles at the frame's mass and size, with their moments, and the histogram at its point. */
function useSimulation(layout: Layout, frame?: Frame) {
  const ensembles = useLoad(layout.reference, (signal) => ensemblesOf(layout, signal)).value;
  const { place = {}, observable = "" } = frame?.wish ?? {};
  const family =
    (frame && ensembles?.filter(({ rows, parameters }) => rows && agrees(parameters, place))) ?? [];
  const measured = useLoad(`${observable} ${family.map(({ id }) => id)}`, (signal) =>
    loadMeasured(family, observable, signal),
  );
  const target = frame ? simulatedTarget(frame, family) : null;
  const histogram = useLoad(target, (signal) => cached<Histogram>(target ?? "", signal));
  return { measured: measured.value ?? NOTHING_MEASURED, histogram: histogram.value };
}

/** The frame's own layer first. Each is the best that has arrived for the frame's point. */
function useLayers(frame: Frame | undefined, isCurrent: boolean, others: string[]): Layer[] {
  const key = frame ? JSON.stringify([frame.wish, others]) : null;
  const load = (models: string[], errors: boolean, signal?: AbortSignal) =>
    Promise.all(models.map((model) => loadLayer(model, frame as Frame, errors, signal)));
  const rough = useChase(others.length ? key : null, () => load(others, false)).latest;
  const resting = isCurrent ? key : null;
  const delay = { delay: REST_MS };
  const own = useLoad(resting, (signal) => load([frame?.model ?? ""], true, signal), delay).value;
  const exact = useLoad(own ? resting : null, (signal) => load(others, true, signal)).value;
  return useMemo(() => {
    const overlaid = (exact ?? rough ?? []).filter(({ model }) => others.includes(model));
    return frame ? [{ ...frame, ...own?.[0] }, ...overlaid] : [];
  }, [frame, own, exact, rough, key]);
}

function Unsupported({ frame: { scan, coupling, refusal, wish } }: { frame: Frame }) {
  const name = wish.couplingName ?? "";
  const ends = scan?.range?.map((end) => formatNumber(end));
  return (
    <>
      <strong>The data does not support this point</strong>
      <p>
        {refusal ??
          (ends ? (
            <Label text={`It supports ${symbol(name)} from ${ends.join(" to ")} here.`} />
          ) : (
            scan?.warnings[0]
          ))}
      </p>
      <div class="row">
        {ends && isOutside(scan, coupling) && (
          <button type="button" class="primary" onClick={() => goToTransition(name)}>
            Back to the transition
          </button>
        )}
        {!wish.extrapolate && (coupling !== undefined || !scan) && (
          <button type="button" onClick={() => setQuery({ extrapolate: true })}>
            Extrapolate anyway
          </button>
        )}
      </div>
    </>
  );
}

interface CurveProps {
  statistic: Statistic;
  wish: Wish;
  frame?: Frame;
  layers: Layer[];
  measured: Measured[];
}

function Curve({ statistic, wish, frame, layers, measured }: CurveProps) {
  const scans = Array.from({ length: MOST_OVERLAYS + 1 }, (_, i) => layers[i]?.scan);
  const chart = useMemo(
    () => frame && momentChart(statistic, frame, layers, measured),
    [...scans, measured],
  );
  const name = wish.couplingName ?? "";
  const coupling = wish.coupling ?? frame?.coupling;
  const pick = (id: number) => {
    const value = measured.find(({ ensemble }) => ensemble.id === id)?.ensemble.parameters[name];
    if (value !== undefined) moveTo({ [name]: value });
  };
  const here = layers[0]?.moments?.[statistic];
  return (
    <Figure
      name={statistic}
      title={statistic.replace(/^./, (letter) => letter.toUpperCase())}
      caption={describe(wish.place)}
      chart={chart}
      message={frame && !chart && "No coupling is supported here."}
      readout={here === undefined ? "" : formatEstimate(here)}
      hideLegend
      onPick={pick}
      overlay={(viewport) =>
        coupling !== undefined && (
          <Cursor
            viewport={viewport}
            x={coupling}
            onMove={(x) => moveTo({ [name]: roundTo(x, stepFor(viewport.x, 500)) })}
          />
        )
      }
    />
  );
}

function Overlays({
  names,
  chosen,
  layers,
}: {
  names: string[];
  chosen: string[];
  layers: Layer[];
}) {
  if (!names.length) return null;
  const toggle = (name: string, on: boolean) => {
    const next = on
      ? [...chosen, name].slice(-MOST_OVERLAYS)
      : chosen.filter((one) => one !== name);
    setQuery({ with: next.length ? next : undefined });
  };
  return (
    <section class="card overlays">
      <h2>Compare with</h2>
      {names.map((name) => (
        <div key={name}>
          <Toggle checked={chosen.includes(name)} onChange={(on) => toggle(name, on)}>
            {name}
          </Toggle>
          <small>{layers.find(({ model }) => model === name)?.refusal}</small>
        </div>
      ))}
    </section>
  );
}

function Flags({ histogram, wish }: { histogram?: Histogram; wish: Wish }) {
  return (
    <>
      {histogram?.bridged && <Badge tone="warning">bridged: no overlap here</Badge>}
      {histogram?.extrapolated && <Badge tone="warning">extrapolated</Badge>}
      {wish.extrapolate && (
        <button type="button" class="quiet" onClick={() => setQuery({ extrapolate: undefined })}>
          Stop extrapolating
        </button>
      )}
    </>
  );
}

function Board(choice: Choice) {
  const { layout, comparable } = choice;
  const { query } = useRoute();
  const wish = wishOf(choice, query);
  const others = query.with?.split(",").slice(0, MOST_OVERLAYS) ?? [];
  const chased = useChase(JSON.stringify(wish), () => loadFrame(wish));
  const frame = chased.latest;
  const layers = useLayers(frame, !!chased.value, others);
  const simulation = useSimulation(layout, frame);
  const histogram = useMemo(
    () => frame && histogramChart(frame, layers, simulation.histogram),
    [layers, simulation.histogram],
  );
  const density = useMemo(() => frame && densityChart(frame), [frame]);
  const [own] = layers;
  const caption =
    describe(frame?.at ?? {}) + (frame?.histogram?.extrapolated ? ", extrapolated" : "");
  const refused = frame && !frame.histogram;

  return (
    <div class="explorer">
      <div class="side">
        <Sliders layout={layout} wish={wish} frame={frame} scan={own?.scan} />
        <SupportMap layout={layout} wish={wish} frame={frame} />
        <Overlays
          names={[...new Set([...comparable, ...others])]}
          chosen={others}
          layers={layers}
        />
      </div>
      <div class="board">
        <div class="pictures">
          <Figure
            name="histogram"
            title={`Distribution of ${symbol(wish.observable)}`}
            caption={caption}
            chart={histogram}
            message={
              chased.error ? (
                <Problem error={chased.error} />
              ) : (
                refused && <Unsupported frame={frame} />
              )
            }
            readout={<Flags histogram={frame?.histogram} wish={wish} />}
            urgent
          />
          {wish.partner && (
            <Figure
              name="density"
              title="Joint density"
              caption={caption}
              chart={density}
              message={(refused || chased.error) && "No answer here."}
              urgent
            />
          )}
        </div>
        {layout.coupling && (
          <div class="curves">
            {STATISTICS.map((statistic) => (
              <Curve
                key={statistic}
                {...{ statistic, wish, frame, layers }}
                measured={simulation.measured}
              />
            ))}
          </div>
        )}
        <Warnings
          list={[own?.histogram, own?.moments, own?.scan?.range ? own.scan : undefined].flatMap(
            (answer) => answer?.warnings ?? [],
          )}
        />
      </div>
    </div>
  );
}

export function Explorer() {
  return (
    <WithModel>
      {(choice) => (
        <>
          <PageHead title="Explorer">
            <ModelChoice {...choice} />
          </PageHead>
          <Board
            key={`${choice.layout.reference} ${describe(choice.layout.part.fixed)}`}
            {...choice}
          />
        </>
      )}
    </WithModel>
  );
}
