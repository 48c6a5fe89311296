import { useState } from "preact/hooks";
import { get, path } from "../lib/api";
import { formatDuration, formatTime, MISSING } from "../lib/format";
import { useMayChange } from "../lib/identity";
import { useLoad } from "../lib/load";
import { curl } from "../lib/openapi";
import { link } from "../lib/route";
import { isActive, type Job } from "../lib/types";
import { type Fact, Facts, PageHead, Snippet } from "../ui/controls";
import { Pending, Problem, Warnings } from "../ui/states";
import { JobAction } from "./Actions";
import { subjectOf } from "./JobList";
import { MetricFigures } from "./Metrics";
import { formLink } from "./NewJob";
import { Progress } from "./Progress";
import { Result } from "./Result";

const POLL_MS = 400;

/** The job, read again until it has ended. */
export function useJob(id: string | number) {
  const [ended, setEnded] = useState<Job>();
  const isOver = String(ended?.id) === String(id);
  const load = async (signal: AbortSignal) => {
    const job = await get<Job>(path`jobs/${id}`, signal);
    if (!isActive(job)) setEnded(job);
    return job;
  };
  const live = useLoad(isOver ? null : String(id), load, { every: POLL_MS });
  return isOver ? { value: ended } : live;
}

function NextStep({ job: { kind, spec, result } }: { job: Job }) {
  if (!result) return null;
  if ((kind === "train" || kind === "tune") && result.model)
    return (
      <a class="button primary" href={link("explorer", `${result.model}@${result.version}`)}>
        Explore the model
      </a>
    );
  return kind === "sample" && typeof spec.dataset === "string" ? (
    <a class="button primary" href={link("data", spec.dataset)}>
      See the data
    </a>
  ) : null;
}

export function JobPage({ id }: { id: string }) {
  const loaded = useJob(id);
  const mayChange = useMayChange();
  const job = loaded.value;
  if (!job) return <Pending of={[loaded]} />;
  const facts: Fact[] = [
    ["state", <Progress key="state" job={job} />],
    ["about", subjectOf(job.spec) || MISSING],
    ["owner", job.owner],
    ["submitted", formatTime(job.created)],
    ["CPU time", formatDuration(job.cpu_seconds)],
    ["build", job.build ?? MISSING],
  ];
  return (
    <>
      <PageHead
        title={
          <>
            <a href={link("jobs")}>Jobs</a> {job.kind} <span class="serial">{job.id}</span>
          </>
        }
      >
        <JobAction job={job} />
        {mayChange && !isActive(job) && (
          <a class="button" href={formLink(job.spec)}>
            Edit a copy
          </a>
        )}
        <NextStep job={job} />
      </PageHead>
      <div class="stack">
        <section class="card" aria-label="Status">
          <Facts list={facts} />
        </section>
        <Problem error={job.error} />
        <Warnings list={job.result?.warnings} />
        {job.result && <Result job={job} result={job.result} />}
        <div class="gallery">
          <MetricFigures job={job.id} />
          <Snippet label="The request, with every default" text={curl("POST", "jobs", job.spec)} />
        </div>
      </div>
    </>
  );
}
