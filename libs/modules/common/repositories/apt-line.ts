/** One entry of sources.list(5), in the one-line style. */
export interface AptEntry {
  readonly disabled: boolean;
  readonly type: string;
  readonly options: Map<string, string>;
  readonly uri: string;
  readonly dist: string;
  readonly comps: string[];
  readonly comment: string;
}

const ENTRY = /^(#\s*)?(deb|deb-src)\s+(?:\[([^\]]*)\]\s*)?([\w+-]+:[^\s#]+)\s+([^\s#]+)([^#]*)(?:#(.*))?$/s;

export function parseEntry(line: string): AptEntry | undefined {
  const [, hash, type, options = "", uri = "", dist = "", comps = "", comment = ""] =
    ENTRY.exec(line.trim()) ?? [];
  if (type === undefined) return undefined;
  const pairs = words(options).map((option) => option.split(/=(.*)/));
  return {
    disabled: hash !== undefined,
    type,
    options: new Map(pairs.map(([key = "", value = ""]) => [key, value])),
    uri,
    dist,
    comps: words(comps),
    comment: comment.trim(),
  };
}

export function formatEntry({ disabled, type, options, uri, dist, comps, comment }: AptEntry): string {
  const bracket = options.size > 0 && `[${Array.from(options, (pair) => pair.join("=")).join(" ")}]`;
  return [disabled && "#", type, bracket, uri, dist, ...comps, comment && `# ${comment}`]
    .filter(Boolean)
    .join(" ");
}

export function isSameSuite(a: AptEntry, b: AptEntry): boolean {
  // Launchpad serves each PPA under an old host name too.
  const address = ({ uri }: AptEntry) =>
    uri.replace(/\/+$/, "").replace(/^https?:\/\/ppa\.launchpad(content)?\.net\//, "ppa:");
  return a.type === b.type && a.dist === b.dist && address(a) === address(b);
}

/** Entries of one suite with no component in common, such as `main` and `contrib`, are separate repositories. */
export function overlaps(a: AptEntry, b: AptEntry): boolean {
  return isSameSuite(a, b) && (a.comps.length === 0 || a.comps.some((comp) => b.comps.includes(comp)));
}

function words(line: string): string[] {
  return line.split(/\s+/).filter(Boolean);
}
