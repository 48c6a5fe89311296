import { useMemo } from "preact/hooks";
import { Figure } from "../charts/Figure";
import { cellOf, levelsOf, otherAxes, type Point } from "../charts/points";
import { path } from "../lib/api";
import { formatEstimate, formatNumber } from "../lib/format";
import { describe, heading, Label, symbol } from "../lib/labels";
import { useGet } from "../lib/load";

import { numberIn, setQuery, useRoute } from "../lib/route";
import type { Job, JsonObject } from "../lib/types";
import { Select } from "../ui/controls";
import { parameterNames } from "../ui/values";
import { Comparison } from "./Comparison";
import { type AnnealResult, type Fit, fitChart, measuredChart, workChart } from "./charts";

const QUALITIES = ["var_w", "d_kl", "ess"];

function WorkFigure({
  result,
  caption,
  message,
}: {
  result?: AnnealResult | null;
  caption: string;
  message?: string;
}) {
  const chart = useMemo(() => (result ? workChart(result) : undefined), [result]);
  return (
    <Figure name="work" title="Work" caption={caption} chart={chart} message={message}>
      <p class="note">
        <Label text={caption} />
      </p>
    </Figure>
  );
}

function ChildWork({ points }: { points: Point[] }) {
  const wanted = numberIn(useRoute().query.run);
  const annealed = points.filter((point) => cellOf(point, "var_w"));
  const point = annealed.find(({ job }) => job === wanted) ?? annealed.at(-1);
  const child = useGet<Job<AnnealResult>>(point ? path`jobs/${Number(point.job)}` : null);
  if (!point) return null;
  return (
    <WorkFigure
      result={child.value?.result}
      caption={describe(point.parameters)}
      message={child.error}
    />
  );
}

/** One axis runs along the figures, one gives the colours, and any others are held. */
function SweepFigures({ points }: { points: Point[] }) {
  const { query } = useRoute();
  const axes = parameterNames(points).filter((name) =>
    points.every(({ parameters }) => typeof parameters[name] === "number"),
  );
  const x = [query.x, "steps"].find((name) => name && axes.includes(name)) ?? axes[0] ?? "";
  const [, ...heldNames] = otherAxes(points, x);
  const levelOf = (name: string) => {
    const levels = levelsOf(points, name);
    return levels.find((level) => level === query[`at.${name}`]) ?? levels.at(-1) ?? "";
  };
  const shown = useMemo(
    () =>
      points.filter(({ parameters }) =>
        heldNames.every((name) => `${parameters[name]}` === levelOf(name)),
      ),
    [points, `${heldNames.map((name) => [name, levelOf(name)])}`],
  );
  const held = Object.fromEntries(heldNames.map((name) => [name, shown[0]?.parameters[name] ?? 0]));
  const charts = useMemo(
    () =>
      QUALITIES.filter((y) => points.some((point) => cellOf(point, y))).map(
        (y) => [y, measuredChart(shown, x, y)] as const,
      ),
    [shown, x],
  );
  if (!x || !charts.length) return null;
  return (
    <section class="stack">
      <header class="section-head">
        <h2>The runs</h2>
        <Select
          label="Against"
          value={x}
          options={axes.map((name) => [name, symbol(name)])}
          onChange={(name) => setQuery({ x: name })}
        />
        {heldNames.map((name) => (
          <Select
            key={name}
            label={symbol(name)}
            value={levelOf(name)}
            options={levelsOf(points, name)}
            onChange={(level) => setQuery({ [`at.${name}`]: level })}
          />
        ))}
      </header>
      <div class="gallery small">
        {charts.map(([y, chart]) => (
          <Figure
            key={y}
            name={y}
            title={heading(y)}
            caption={describe(held)}
            chart={chart}
            onPick={(run) => setQuery({ run })}
          />
        ))}
        <ChildWork points={shown} />
      </div>
    </section>
  );
}

function FitFigure({ job, fit, x }: { job: Job; fit: Fit & JsonObject; x: string }) {
  const y = String(job.spec.y);
  const chart = useMemo(() => {
    const points = ((job.result?.points ?? []) as Point[]).filter(({ parameters }) =>
      Object.entries(fit.parameters).every(([name, value]) => `${parameters[name]}` === `${value}`),
    );
    return fitChart(points, fit, x, y);
  }, [job, fit, x]);
  const exponent = fit.exponent ?? (x === "L" ? fit.b : fit.d);
  const limit = job.result?.extrapolated ? "At infinitely many steps. " : "";
  const law = job.spec.x ? "a power law" : "a·(Lᵇ + c)/(εᵈ + e) + f";
  const quality =
    typeof fit.chi2 === "number"
      ? `The lines fit ${law}, with χ² = ${formatNumber(fit.chi2, 3)} for ${fit.dof} degrees of freedom.`
      : "The law could not be fitted.";
  return (
    <Figure
      name={`fit-${x}`}
      title={`${heading(y)} against ${heading(x)}`}
      caption={describe(fit.parameters)}
      chart={chart}
      readout={exponent && `exponent ${formatEstimate(exponent)}`}
    >
      <p class="note">
        <Label text={`${limit}${quality} ${describe(fit.parameters)}`} />
      </p>
    </Figure>
  );
}

/** Nothing for a job of another kind. */
export function SamplerFigures({ job }: { job: Job }) {
  const result = job.result ?? {};
  if (result.work_histogram)
    return (
      <WorkFigure
        result={result as never}
        caption={`${job.spec.walkers} walkers, ${job.spec.steps} steps`}
      />
    );
  if (job.kind === "compare") return <Comparison result={result as never} />;
  if (job.kind === "sweep") return <SweepFigures points={result.points as Point[]} />;
  if (job.kind !== "scaling") return null;
  const axes = job.spec.x ? [String(job.spec.x)] : ["L", "epsilon"];
  return (
    <>
      <div class="gallery">
        {(result.fits as (Fit & JsonObject)[]).flatMap((fit) =>
          axes.map((x) => (
            <FitFigure key={`${describe(fit.parameters)} ${x}`} {...{ job, fit, x }} />
          )),
        )}
      </div>
      <SweepFigures points={result.measured as Point[]} />
    </>
  );
}
