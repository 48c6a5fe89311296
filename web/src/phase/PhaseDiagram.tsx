import type { ComponentChildren } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { type Chart, estimates, type Series } from "../charts/chart";
import { Figure } from "../charts/Figure";
import { lineTarget } from "../explorer/Controls";
import { simulatedPoints, transitionLines } from "../explorer/charts";
import { type Dimension, type Layout, openingPlace, simulatedAt } from "../explorer/layout";
import { type Choice, ModelChoice, WithModel } from "../explorer/ModelChoice";
import { Progress } from "../jobs/Progress";
import { cached, get, type Page, path, send, withQuery } from "../lib/api";
import { formatEstimate } from "../lib/format";
import { useMayChange } from "../lib/identity";
import { describe, symbol } from "../lib/labels";
import { useAction, useGet, useLoad } from "../lib/load";
import { agrees, without } from "../lib/numbers";
import { link, setQuery, useRoute } from "../lib/route";
import {
  type Analysis,
  isActive,
  type Job,
  type JsonObject,
  type Line,
  type Parameters,
} from "../lib/types";
import { type Fact, Facts, PageHead, Select } from "../ui/controls";
import { Empty, Problem, Spinner, Warnings } from "../ui/states";
import {
  ClassifierFigure,
  ClassifierImages,
  criticalName,
  KurtosisFigure,
  verdictOf,
} from "./CriticalMass";
import type { ClassifierResult, CriticalPoint, KurtosisResult, SuggestResult } from "./results";
import { Suggestions } from "./Suggestions";

const POLL_MS = 700;
const CLASSES: [string, string][] = [
  ["ising-3d", "3D Ising"],
  ["mean-field", "mean field"],
];

interface Study<Result> {
  start: () => Promise<unknown>;
  /** Undefined while it is looked for, and null if there is none. */
  job?: Job<Result> | null;
}

/** The newest job that answers the spec, followed while it runs. */
function useStudy<Result>(analyses: Analysis[] | undefined, spec: JsonObject): Study<Result> {
  const { where = {}, ...fields } = spec;
  const found = analyses?.find(
    (other) =>
      Object.entries(fields).every(([key, value]) => other.spec[key] === value) &&
      agrees(where as Parameters, (other.spec.where ?? {}) as Parameters),
  );
  // A job that fails leaves the list, and stays in view here to tell why.
  const seen = useRef(new Map<string, number>()).current;
  if (found) seen.set(JSON.stringify(spec), found.id);
  const id = seen.get(JSON.stringify(spec));
  const isDone = found?.state === "succeeded";
  const job = useLoad(
    id === undefined ? null : String(id),
    (signal) => (isDone ? cached : get)<Job<Result>>(path`jobs/${id ?? ""}`, signal),
    { every: found && isActive(found) ? POLL_MS : undefined },
  );
  const start = async () =>
    seen.set(JSON.stringify(spec), (await send<Job>("POST", "jobs", spec)).id);
  return { start, job: analyses && id === undefined ? null : job.value };
}

interface OfferProps<Result> {
  study: Study<Result>;
  title: string;
  pitch: string;
  action: string;
  children: (result: Result) => ComponentChildren;
}

/** The study's result, or its progress, or an offer to start it. */
function Outcome<Result>({
  study: { start, job },
  title,
  pitch,
  action,
  children,
}: OfferProps<Result>) {
  const mayChange = useMayChange();
  const submission = useAction();
  if (job?.result)
    return (
      <div class="card outcome">
        {" "}
        {children(job.result)}
        <Warnings list={job.result.warnings} />
        <a class="note" href={link("jobs", job.id)}>
          From job {job.id}
        </a>
      </div>
    );
  return (
    <section class="card offer">
      <h2>{title}</h2>
      <div class="stage-message">
        {job === undefined ? (
          <Spinner />
        ) : job && isActive(job) ? (
          <Progress job={job} />
        ) : (
          <>
            <p>{pitch}</p>
            <Problem error={submission.error ?? job?.error} />
            {mayChange ? (
              <button
                type="button"
                class="primary"
                disabled={submission.busy}
                onClick={() => submission.run(start)}
              >
                {action}
              </button>
            ) : (
              <p class="note">Nobody has run this yet, and your token cannot start jobs.</p>
            )}
          </>
        )}
      </div>
    </section>
  );
}

interface LineProps {
  layout: Layout;
  mass: Dimension;
  observable: string;
  critical?: CriticalPoint | null;
  suggested?: SuggestResult | null;
}

function lineChart(
  { layout, mass, critical, suggested }: LineProps,
  places: Parameters[],
  lines: Line[],
): Chart {
  const coupling = layout.coupling ?? "";
  const curves = lines.flatMap(({ points }, colour) => {
    const size = layout.size && { [layout.size.name]: places[colour]?.[layout.size.name] ?? 0 };
    return transitionLines(points, mass.name).map(
      ({ along, ...values }): Series => ({
        name: size ? describe(size) : symbol("beta_pc"),
        kind: layout.interpolates ? "line" : "points",
        colour,
        x: along,
        ...values,
      }),
    );
  });
  const runs = suggested?.points.map(({ parameters }) => parameters) ?? [];
  const next = { name: "suggested run", colour: "ink", hollow: true, size: 10 } as const;
  const endPoint: Series = {
    name: "critical point",
    kind: "points",
    colour: "ink",
    size: 10,
    x: critical?.am_c && critical.beta_c ? [critical.am_c.value] : [],
    ...estimates([critical?.beta_c]),
  };
  const { am_c, first_order } = critical ?? {};
  const label = first_order === "below" ? "crossover →" : "first order →";
  return {
    x: { label: symbol(mass.name) },
    y: { label: symbol(coupling) },
    series: [
      ...curves,
      simulatedPoints(simulatedAt(layout, {}), mass.name, coupling),
      { ...simulatedPoints(runs, mass.name, coupling), ...next },
      endPoint,
    ],
    rules: am_c ? [{ axis: "x", at: am_c.value, error: am_c.error, label }] : [],
  };
}

/** The lines come first from the central fit, and then with their errors. */
function LineFigure(props: LineProps) {
  const { layout, mass, observable, critical, suggested } = props;
  const { size } = layout;
  const place = openingPlace(layout);
  const places = size ? size.levels.map((level) => ({ ...place, [size.name]: level })) : [place];
  const load = async (errors: boolean, signal: AbortSignal) => {
    const targets = places.map((at) => lineTarget(layout, at, observable, errors));
    if (!errors) return Promise.all(targets.map((target) => cached<Line>(target, signal)));
    const lines = [];
    for (const target of targets) lines.push(await cached<Line>(target, signal));
    return lines;
  };
  const key = lineTarget(layout, place, observable);
  const rough = useLoad(key, (signal) => load(false, signal));
  const exact = useLoad(rough.value ? key : null, (signal) => load(true, signal), { delay: 300 });
  const lines = exact.value ?? rough.value;
  const chart = useMemo(
    () => lines && lineChart(props, places, lines),
    [lines, critical, suggested],
  );
  return (
    <Figure
      name="transition-line"
      title="Transition line"
      caption={describe(without(place, mass.name, size?.name))}
      chart={chart}
      message={rough.error}
    >
      <p class="note">
        Where the skewness of {symbol(observable)} is zero, as far as the data supports it.
      </p>
    </Figure>
  );
}

function Summary({
  kurtosis,
  classifier,
}: {
  kurtosis?: KurtosisResult | null;
  classifier?: ClassifierResult | null;
}) {
  const methods = { kurtosis, "reweighting alone": kurtosis?.reweight, classifier };
  const name = criticalName((kurtosis ?? classifier)?.mass ?? "");
  const facts = Object.entries(methods).flatMap(([method, point]): Fact[] =>
    point ? [[`${name}, by ${method}`, verdictOf(point)]] : [],
  );
  const coupling = kurtosis?.beta_c ?? classifier?.beta_c;
  if (coupling) facts.push([symbol("beta_c"), formatEstimate(coupling)]);
  return facts.length ? <Facts list={facts} large /> : null;
}

function Diagram({
  layout,
  observable,
  mass,
  universality,
}: Choice & { mass: Dimension; universality: string }) {
  const model = layout.reference;
  const target = withQuery("analyses", { model, kind: ["critical-mass", "suggest"], limit: 200 });
  const analyses = useGet<Page<Analysis>>(target, { every: 2 * POLL_MS }).value?.items;
  const where = without(openingPlace(layout), mass.name, layout.size?.name);
  const shared = { model, observable, universality, ...(Object.keys(where).length && { where }) };
  const critical = { kind: "critical-mass", ...shared };
  const kurtosis = useStudy<KurtosisResult>(analyses, { ...critical, method: "kurtosis" });
  const classifier = useStudy<ClassifierResult>(analyses, { ...critical, method: "vit" });
  const suggest = useStudy<SuggestResult>(analyses, { kind: "suggest", ...shared });
  const [byKurtosis, byClassifier] = [kurtosis.job?.result, classifier.job?.result];
  return (
    <div class="stack">
      <Summary kurtosis={byKurtosis} classifier={byClassifier} />
      <div class="gallery">
        <LineFigure
          {...{ layout, mass, observable }}
          critical={byKurtosis?.am_c ? byKurtosis : byClassifier}
          suggested={suggest.job?.result}
        />
        <Outcome
          study={kurtosis}
          title="Kurtosis on the transition line"
          pitch="The kurtosis of different volumes crosses at the critical mass, where the first-order line ends."
          action="Find the critical mass"
        >
          {(result) => <KurtosisFigure result={result} />}
        </Outcome>
        <Outcome
          study={classifier}
          title="The classifier’s verdict"
          pitch="A vision transformer reads the order of the transition from images of the density: a check on the kurtosis that uses the whole distribution."
          action="Ask the classifier"
        >
          {(result) => <ClassifierFigure result={result} />}
        </Outcome>
        <Outcome
          study={suggest}
          title="What to simulate next"
          pitch="Rank new runs by how much they would sharpen the critical mass for their cost."
          action="Suggest runs"
        >
          {(result) => <Suggestions result={result} />}
        </Outcome>
      </div>
      {byClassifier && <ClassifierImages result={byClassifier} />}
    </div>
  );
}

export function PhaseDiagram() {
  const universality = useRoute().query.universality ?? "ising-3d";
  return (
    <WithModel>
      {(choice) => (
        <>
          <PageHead title="Phase diagram">
            <ModelChoice {...choice} />
            <Select
              label="Class"
              value={universality}
              options={CLASSES}
              onChange={(value) => setQuery({ universality: value })}
            />
          </PageHead>
          {choice.layout.mass && choice.layout.coupling ? (
            <Diagram {...choice} mass={choice.layout.mass} universality={universality} />
          ) : (
            <Empty title="This model has no plane to draw">
              <p>A phase diagram needs ensembles at several couplings and at several masses.</p>
              <a class="button" href={link("explorer", choice.layout.model.name)}>
                Open it in the explorer
              </a>
            </Empty>
          )}
        </>
      )}
    </WithModel>
  );
}
