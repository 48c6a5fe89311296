import { formatCount, formatNumber, formatPercent } from "../lib/format";
import { Table } from "../ui/Table";
import { parameterColumns } from "../ui/values";
import type { SuggestResult } from "./results";

export function Suggestions({ result: { points } }: { result: SuggestResult }) {
  return (
    <section class="card">
      <h2>What to simulate next</h2>
      {points.length ? (
        <Table
          label="Suggested runs"
          rows={points}
          columns={[
            ...parameterColumns(points, true),
            { title: "rows", cell: ({ length }) => formatCount(length) },
            { title: "cost", cell: ({ cost }) => formatNumber(cost, 2), minor: true },
            { title: "gain", cell: ({ gain }) => formatPercent(gain) },
            { title: "error after", cell: (run) => formatNumber(run.error_after, 2) },
          ]}
        />
      ) : (
        <p>No run could be ranked.</p>
      )}
      <p class="note">
        Best first. The cost is in units of the present data’s, and the gain is the share of the
        critical mass’s variance that a run would remove.
      </p>
    </section>
  );
}
