/** A job's result: figures for the kinds that have them, and its numbers and tables for any kind. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Figure } from "../charts/Figure";
import { pointsChart } from "../charts/points";
import { path, request } from "../lib/api";
import { download } from "../lib/download";
import { heading } from "../lib/labels";
import { isObject, type Job, type JsonObject, STATISTICS } from "../lib/types";
import { ClassifierFigure, ClassifierImages, KurtosisFigure } from "../phase/CriticalMass";
import { SamplerFigures } from "../samplers/Figures";
import { type Fact, Facts } from "../ui/controls";
import { formatValue, isSimple, parameterNames, RecordTable } from "../ui/values";
import { Validation } from "./Validation";

/** Results are typed where they are read; the kind says which type that is. */
const typed = (result: JsonObject) => result as never;

function PointFigures({
  result,
  columns,
  along,
}: {
  result: JsonObject;
  columns: readonly string[];
  along: string;
}) {
  const charts = useMemo(() => {
    const varying = parameterNames(typed(result.points as JsonObject));
    const x = varying.includes(along) ? along : varying[0];
    return x
      ? columns.map((y) => pointsChart(typed(result.points as JsonObject), x, y, { joined: true }))
      : [];
  }, [result]);
  return (
    <div class="gallery">
      {charts.map((chart, i) => (
        <Figure
          key={chart.y.label}
          name={columns[i] ?? ""}
          title={`${chart.y.label} against ${chart.x.label}`}
          chart={chart}
        />
      ))}
    </div>
  );
}

function figuresOf(job: Job, result: JsonObject): ComponentChildren {
  switch (job.kind) {
    case "validate":
      return <Validation result={typed(result)} />;
    case "interpolate":
      return <PointFigures result={result} columns={STATISTICS} along="beta" />;
    case "transition":
      return <PointFigures result={result} columns={["beta_pc", "kurtosis"]} along="am" />;
    case "critical-mass":
      if (job.spec.method !== "vit") return <KurtosisFigure result={typed(result)} />;
      return (
        <>
          <ClassifierFigure result={typed(result)} />
          <ClassifierImages result={typed(result)} />
        </>
      );
    default:
      return <SamplerFigures job={job} />;
  }
}

/** Small groups of numbers, such as a loss or observables, stand beside the plain ones. */
function factsOf(result: JsonObject, prefix?: string): Fact[] {
  return Object.entries(result).flatMap(([key, value]): Fact[] => {
    if (value === null || value === false) return [];
    if (isSimple(value)) return [[(prefix ?? "") + heading(key), formatValue(value)]];
    const isGroup = prefix === undefined && isObject(value) && Object.values(value).every(isSimple);
    return isGroup
      ? factsOf(value, /^(observables|parameters)$/.test(key) ? "" : `${heading(key)}: `)
      : [];
  });
}

export function Result({ job, result }: { job: Job; result: JsonObject }) {
  const facts = job.kind === "scaling" ? [] : factsOf(result);
  const tables = Object.entries(result).flatMap(([key, records]) =>
    job.kind !== "validate" && Array.isArray(records) && records.some(isObject) && key !== "curves"
      ? [{ key, records }]
      : [],
  );
  const savePoints = async () =>
    download(
      `job-${job.id}.csv`,
      "text/csv",
      await (await request(`${path`jobs/${job.id}`}?format=csv`)).text(),
    );
  return (
    <>
      {facts.length > 0 && (
        <section class="card">
          <h2>Result</h2>
          <Facts list={facts} />
        </section>
      )}
      {figuresOf(job, result)}
      {tables.map(({ key, records }) => (
        <details key={key} class="card" open={records.length <= 24 && job.kind !== "compare"}>
          <summary>
            <h2>
              {heading(key)} <span class="serial">{records.length}</span>
            </h2>
          </summary>
          <RecordTable label={key} records={records} />
          {key === "points" && (
            <button type="button" class="quiet more" onClick={savePoints}>
              Download as CSV
            </button>
          )}
        </details>
      ))}
    </>
  );
}
