/** Any of the API's values as text, and any list of records as a table. */
import { formatCount, formatEstimate, formatNumber, MISSING } from "../lib/format";
import { formatParameter, heading, inUsualOrder, symbol } from "../lib/labels";

import { isEstimate, isObject, type Json, type JsonObject, type Parameters } from "../lib/types";
import { type Column, Table } from "./Table";

export function formatValue(value: Json | undefined): string {
  if (value === null || value === undefined) return MISSING;
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number")
    return Number.isInteger(value) ? formatCount(value) : formatNumber(value, 5);
  if (typeof value === "string") return value;
  if (isEstimate(value)) return formatEstimate(value);
  if (Array.isArray(value)) return value.map(formatValue).join(", ");
  return Object.entries(value)
    .map(([name, inner]) => `${name} ${formatValue(inner)}`)
    .join(", ");
}

/** A number, a word, a flag or an estimate. */
export const isSimple = (value: Json | undefined) =>
  value !== undefined && (value === null || typeof value !== "object" || isEstimate(value));

/** The parameters that vary, or with `all` every one. */
export function parameterNames(rows: { parameters?: Parameters }[], all = false) {
  return Object.keys(rows[0]?.parameters ?? {})
    .filter((name) => all || new Set(rows.map((row) => `${row.parameters?.[name]}`)).size > 1)
    .sort(inUsualOrder);
}

export function parameterColumns<Row extends { parameters?: Parameters }>(
  rows: Row[],
  all = false,
) {
  return parameterNames(rows, all).map(
    (name): Column<Row> => ({
      title: symbol(name),
      cell: ({ parameters }) => formatParameter(parameters?.[name] ?? MISSING),
    }),
  );
}

/** Columns that say the same in every row are left out, unless they hold numbers. */
export function RecordTable({ label, records }: { label: string; records: Json[] }) {
  const rows = records.filter(isObject) as (JsonObject & { parameters?: Parameters })[];
  const keys = [...new Set(rows.flatMap(Object.keys))].filter((key) => {
    const values = rows.map((row) => row[key]);
    const isDull = values.every((value) => value === values[0] && typeof value === "boolean");
    return !isDull && values.some((value) => value !== null && isSimple(value));
  });
  const columns = keys.map(
    (key): Column<JsonObject> => ({
      title: heading(key),
      cell: (row) => formatValue(row[key]),
      text: rows.some((row) => typeof row[key] === "string"),
    }),
  );
  return (
    <Table
      label={label}
      rows={rows}
      columns={[...parameterColumns(rows, rows.length < 2), ...columns]}
    />
  );
}
