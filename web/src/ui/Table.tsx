import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { formatCount } from "../lib/format";
import { Label } from "../lib/labels";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** Aligned as text, not as a number. */
  text?: boolean;
  /** Left out on a narrow screen. */
  minor?: boolean;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf?: (row: Row) => string | number;
  selected?: Row;
}

const FIRST_ROWS = 100;

export function Table<Row>({ label, columns, rows, keyOf, selected }: Props<Row>) {
  const [limit, setLimit] = useState(FIRST_ROWS);
  const classOf = ({ text, minor }: Column<Row>) => `${text ? "text" : ""} ${minor ? "minor" : ""}`;
  return (
    <div class="table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} class={classOf(column)}>
                <Label text={column.title} />
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, limit).map((row, i) => (
            <tr key={keyOf?.(row) ?? i} class={row === selected ? "selected" : undefined}>
              {columns.map((column) => (
                <td key={column.title} class={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <button type="button" class="quiet more" onClick={() => setLimit(4 * limit)}>
          Show more of {formatCount(rows.length)} rows
        </button>
      )}
    </div>
  );
}
