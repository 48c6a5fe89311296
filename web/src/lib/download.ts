export type Cell = string | number | boolean | null | undefined;

export function download(name: string, type: string, content: string) {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob([content], { type }));
  anchor.download = name;
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}

/** Text that a spreadsheet would run as a formula gets an apostrophe. */
function csvCell(cell: Cell) {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = /^[=+\-@\t\r]/.test(cell) ? `'${cell}` : cell;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const csv = (rows: Cell[][]) => rows.map((row) => `${row.map(csvCell).join()}\n`).join("");

export const downloadCsv = (name: string, rows: Cell[][]) =>
  download(`${name}.csv`, "text/csv", csv(rows));
