import { path, send } from "../lib/api";
import { useMayChange } from "../lib/identity";
import { useAction } from "../lib/load";

import { isActive, type Job } from "../lib/types";
import { submit } from "./NewJob";

/** Cancels a job that is under way, or runs one again that has ended. */
export function JobAction({ job, quiet }: { job: Job; quiet?: boolean }) {
  const { busy, error, run } = useAction();
  if (!useMayChange(isActive(job) ? job.owner : undefined)) return null;
  const [label, action] = isActive(job)
    ? ["Cancel", () => send("POST", path`jobs/${job.id}/cancel`)]
    : ["Run again", () => submit(job.spec)];
  return (
    <>
      <button
        type="button"
        class={quiet ? "quiet" : undefined}
        disabled={busy}
        aria-label={`${label}: job ${job.id}`}
        onClick={() => run(action)}
      >
        {label}
      </button>
      {error && (
        <small class="failure" role="alert">
          {error}
        </small>
      )}
    </>
  );
}
