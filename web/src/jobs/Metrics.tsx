/** A job's curves, as they grow. */
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Chart, Series } from "../charts/chart";
import { Figure } from "../charts/Figure";
import { path, pause, request } from "../lib/api";
import { heading } from "../lib/labels";
import { groupBy } from "../lib/numbers";

interface Metric {
  name: string;
  step: number;
  value: number;
  stage: number;
  task: number;
}

const RETRY_MS = 1000;
const REDRAW_MS = 250;
const MOST_OTHER_FITS = 24;

/** Server-sent events, read through fetch because EventSource cannot send a token. */
async function* events(response: Response) {
  const reader = (response.body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const blocks = (rest + piece.value).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) {
      const field = (name: string) => new RegExp(`^${name}: (.*)$`, "m").exec(block)?.[1];
      yield { id: field("id"), name: field("event"), data: field("data") ?? "" };
    }
  }
}

/** Resumes after a broken connection, until the job has ended. */
async function follow(job: number, signal: AbortSignal, take: (metric: Metric) => void) {
  for (let last = "0"; !signal.aborted; await pause(RETRY_MS)) {
    try {
      const headers = { "Last-Event-ID": last };
      for await (const event of events(
        await request(path`jobs/${job}/events`, { headers, signal }),
      )) {
        if (event.name === "end") return;
        if (event.name === "metric") take(JSON.parse(event.data));
        last = event.id ?? last;
      }
    } catch {
      // The page's banner tells of a lost connection.
    }
  }
}

function useMetrics(job: number) {
  const [metrics, setMetrics] = useState<Metric[]>([]);
  useEffect(() => {
    const abort = new AbortController();
    const all: Metric[] = [];
    const show = () => setMetrics((shown) => (shown.length < all.length ? [...all] : shown));
    const timer = setInterval(show, REDRAW_MS);
    follow(job, abort.signal, (metric) => all.push(metric)).then(show);
    return () => {
      clearInterval(timer);
      abort.abort();
    };
  }, [job]);
  return metrics;
}

/** The first fit of the latest stage in colour, over the other fits in grey. */
function chartOf(label: string, metrics: Metric[]): Chart {
  const fits = groupBy(metrics, ({ stage, task }) => `${stage} ${task}`)
    .map(([, points]) => points as [Metric, ...Metric[]])
    .sort(([a], [b]) => b.stage - a.stage || a.task - b.task);
  const [first = [], ...others] = fits;
  const curve = (points: Metric[]) => ({
    kind: points.length > 1 ? ("line" as const) : ("points" as const),
    x: points.map(({ step }) => step),
    y: points.map(({ value }) => value),
  });
  const own = groupBy(first, ({ name }) => name);
  const compared = own.at(-1)?.[0] ?? "";
  const background = others.slice(0, MOST_OTHER_FITS).map(
    (points): Series => ({
      name: `${heading(compared)}, other fits`,
      colour: "muted",
      thin: true,
      ...curve(points.filter(({ name }) => name === compared)),
    }),
  );
  const foreground = own.map(([name, points], colour) => ({
    name: heading(name),
    colour,
    ...curve(points),
  }));
  const x = { label: label === "loss" ? "epoch" : "step", whole: true };
  return { x, y: { label: heading(label) }, series: [...background, ...foreground] };
}

export function MetricFigures({ job }: { job: number }) {
  const metrics = useMetrics(job);
  const charts = useMemo(
    () =>
      groupBy(metrics, ({ name }) => (name.endsWith("_loss") ? "loss" : name)).map(
        ([label, points]) => [label, chartOf(label, points)] as const,
      ),
    [metrics],
  );
  return (
    <>
      {charts.map(([label, chart]) => (
        <Figure
          key={label}
          name={label}
          title={label === "loss" ? "Loss" : heading(label)}
          caption={`job ${job}`}
          chart={chart}
        />
      ))}
    </>
  );
}
