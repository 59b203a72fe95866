import { isDict, type Value } from "../python/index.ts";
import { type Settings, ShapeMismatch } from "./settings.ts";
import { align, lengthOf, shown, shownName, sortedEntries, sortedValues } from "./text.ts";

/** Padding multiplies the widest cell by the number of lines, so past this the data is shown as `nested`. */
const MAX_TABLE_CHARACTERS = 50_000_000;

/** Draws each list in the data as a table. */
export function formatTable(data: Value, settings: Settings): string {
  const { palette } = settings;
  const rowsKey = settings.text("out.table.rows_key", "");
  const labelsKey = settings.text("out.table.labels_key", "");
  const blocks = (value: Value, margin: string): string[] => {
    if (Array.isArray(value)) return rowsKey ? [] : drawTable(value, null, margin, settings);
    if (!isDict(value)) return rowsKey ? [] : [margin + shown(value)];
    const draw = (item: Value) =>
      Array.isArray(item)
        ? drawTable(item, value.get(labelsKey) ?? null, margin, settings)
        : blocks(item, `${margin}    `);
    if (rowsKey && value.has(rowsKey)) return draw(value.get(rowsKey) ?? null);
    return sortedEntries(value).flatMap(([key, item]) => {
      if (rowsKey) return blocks(item, margin);
      const heading = `${margin}${palette.paint("darkGray", shownName(key))}:`;
      return [heading, margin + palette.paint("darkGray", "----------"), ...draw(item)];
    });
  };
  const margin = " ".repeat(settings.width("out.table.nested_indent", 0));
  const title = settings.text("out.table.title", "");
  const heading = title && rowsKey ? [`${margin}${palette.paint("white", title)}\n`] : [];
  return [...heading, ...blocks(data, margin)].join("\n");
}

function drawTable(items: Value[], givenLabels: Value, margin: string, settings: Settings): string[] {
  if (items.length === 0) return [];
  const keys = items.every(isDict) ? sortedValues(new Set(items.flatMap((item) => [...item.keys()]))) : [];
  const labels = givenLabels === null ? keys.map(keyAsLabel) : cellsOf(givenLabels);
  const rows = items.map((item) =>
    isDict(item) && keys.length > 0
      ? keys.map((key) => (item.has(key) ? (item.get(key) ?? null) : ""))
      : cellsOf(item),
  );
  const wrapWidth = settings.width("out.table.width", 50);
  const cells = (labels.length > 0 ? [labels, ...rows] : rows).map((row) =>
    row.map((cell) => wrapCell(shown(cell), wrapWidth)),
  );
  const widths: number[] = [];
  for (const row of cells) {
    row.forEach((lines, column) => {
      widths[column] = lines.reduce((widest, line) => Math.max(widest, lengthOf(line)), widths[column] ?? 0);
    });
  }

  const justify = settings.choice("out.table.justify", ["left", "right", "center"], "center");
  const prefix = settings.text("out.table.prefix", "| ");
  const suffix = settings.text("out.table.suffix", " |");
  const delimiter = settings.text("out.table.delim", " | ");
  const drawLine = (row: string[][], at: number) =>
    prefix +
    widths.map((width, column) => align(row[column]?.[at] ?? "", width, justify)).join(delimiter) +
    suffix;
  const heights = cells.map((row) => row.reduce((tallest, lines) => Math.max(tallest, lines.length), 1));
  const tableWidth = lengthOf(drawLine([], 0));
  if (tableWidth * heights.reduce((a, b) => a + b) > MAX_TABLE_CHARACTERS) throw new ShapeMismatch();

  const { palette } = settings;
  const dashes = settings.text("out.table.row_delimiter", "-").repeat(tableWidth);
  const rule = `${margin}    ${palette.paint("lightGray", dashes)}`;
  const separateRows = settings.flag("out.table.separate_rows", true);
  const hasHeader = settings.flag("out.table.has_header", true) && labels.length > 0;
  const body = cells.flatMap((row, index) => {
    const drawn = (_: unknown, at: number) => `${margin}    ${palette.paint("white", drawLine(row, at))}`;
    const lines = Array.from({ length: heights[index] ?? 1 }, drawn);
    return separateRows || (hasHeader && index === 0) ? [...lines, rule] : lines;
  });
  return separateRows ? [rule, ...body] : body;
}

function cellsOf(row: Value): Value[] {
  if (isDict(row)) return sortedEntries(row).map(([, cell]) => cell);
  return Array.isArray(row) ? row : [row];
}

function keyAsLabel(key: Value): string {
  const words = shownName(key).replaceAll("_", " ").toLowerCase();
  return words.replace(/(?<!\p{L})\p{L}/gu, (letter) => letter.toUpperCase());
}

function wrapCell(text: string, width: number): string[] {
  return text.split("\n").flatMap((paragraph) => {
    const lines: string[] = [];
    for (const word of paragraph.split(" ")) {
      const last = lines.at(-1);
      if (last !== undefined && last.length + word.length < width)
        lines[lines.length - 1] = `${last} ${word}`;
      else lines.push(word);
    }
    return lines;
  });
}
