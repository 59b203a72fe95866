const FIELD_END = "\u001f";
const RECORD_END = "\u001e";

/** A query format for dpkg-query or rpm, and the reader of what it prints. Values may span lines. */
export function recordFormat<Key extends string>(fields: Record<Key, string>) {
  const keys = Object.keys(fields);
  return {
    format: Object.values(fields).join(FIELD_END) + RECORD_END,
    parse: (output: string): Record<Key, string>[] =>
      output
        .split(RECORD_END)
        .slice(0, -1)
        .map((record) => {
          const values = record.trimStart().split(FIELD_END);
          return Object.fromEntries(keys.map((key, at) => [key, values[at] ?? ""])) as Record<Key, string>;
        }),
  };
}

export function isoSeconds(seconds: number): string {
  return new Date(seconds * 1000).toISOString().replace(/\.\d+Z$/, "Z");
}
