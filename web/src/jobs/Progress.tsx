import { useRef } from "preact/hooks";
import { formatDuration, formatPercent } from "../lib/format";
import type { Job } from "../lib/types";
import { Badge } from "../ui/controls";

/** From the progress seen on this page, which neither a restart nor the server's clock can skew. */
function useSecondsLeft({ id, state, progress }: Job<unknown>) {
  const first = useRef<{ id: number; time: number; progress: number }>();
  const time = performance.now() / 1000;
  if (state !== "running") first.current = undefined;
  else if (first.current?.id !== id) first.current = { id, time, progress };
  const gained = progress - (first.current?.progress ?? progress);
  return gained > 0 ? ((time - (first.current?.time ?? 0)) * (1 - progress)) / gained : undefined;
}

/** The job's state, or while it runs, how far it is. */
export function Progress({ job }: { job: Job<unknown> }) {
  const left = useSecondsLeft(job);
  if (job.state !== "running") return <Badge tone={job.state}>{job.state}</Badge>;
  return (
    <span class="progress">
      <progress value={job.progress} aria-label={`Progress of job ${job.id}`} />
      <span>
        {formatPercent(job.progress)}
        {left !== undefined && ` · ${formatDuration(Math.ceil(left)).replace(".0 s", " s")} left`}
      </span>
    </span>
  );
}
