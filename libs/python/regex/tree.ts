/** A pattern or replacement template that Python would refuse, or that has no JavaScript equivalent. */
export class PythonRegexError extends Error {
  override name = "PythonRegexError";
  /** True when Python accepts the construct and only Brine can't run it. */
  readonly unsupported: boolean;

  constructor(message: string, unsupported = false) {
    super(message);
    this.unsupported = unsupported;
  }
}

export interface RegexFlags {
  ignoreCase?: boolean | undefined;
  multiline?: boolean | undefined;
  dotAll?: boolean | undefined;
  verbose?: boolean | undefined;
  ascii?: boolean | undefined;
}

export type CodeRange = readonly [first: number, last: number];

export interface CharacterSet {
  kind: "set";
  negated: boolean;
  ranges: CodeRange[];
  /** The letters of `\d`, `\W` and their kin. */
  categories: string[];
  flags: RegexFlags;
}

export interface Capture {
  kind: "capture";
  number: number;
  name: string | undefined;
  body: RegexNode;
}

export type RegexNode =
  | CharacterSet
  | Capture
  | { kind: "anchor"; symbol: string; flags: RegexFlags }
  | { kind: "sequence" | "choice"; items: RegexNode[] }
  | { kind: "repeat"; min: number; max: number; lazy: boolean; body: RegexNode }
  | { kind: "look"; opener: string; body: RegexNode }
  | { kind: "reference"; to: Capture; width: Width; flags: RegexFlags };

type Width = readonly [min: number, max: number];

/** The fewest and the most characters that the node can consume. */
export function widthOf(node: RegexNode): Width {
  switch (node.kind) {
    case "set":
      return [1, 1];
    case "anchor":
    case "look":
      return [0, 0];
    case "capture":
      return widthOf(node.body);
    case "reference":
      return node.width;
    case "repeat": {
      const [min, max] = widthOf(node.body);
      return [min * node.min, max && node.max && max * node.max];
    }
    case "sequence":
      return node.items.map(widthOf).reduce((a, b) => [a[0] + b[0], a[1] + b[1]], [0, 0]);
    case "choice":
      return node.items.map(widthOf).reduce((a, b) => [Math.min(a[0], b[0]), Math.max(a[1], b[1])]);
  }
}

/** An upper estimate of the paths that a backtracking engine can try on a text of this length. */
export function worstCasePaths(node: RegexNode, length: number): number {
  switch (node.kind) {
    case "set":
    case "anchor":
      return 1;
    case "reference":
      return length + 1;
    case "capture":
    case "look":
      return worstCasePaths(node.body, length);
    case "sequence":
      return node.items.reduce((paths, item) => paths * worstCasePaths(item, length), 1);
    case "choice":
      return node.items.reduce((paths, item) => paths + worstCasePaths(item, length), 0);
    case "repeat": {
      const turns = Math.min(node.max, node.min + length);
      const emptyTurns = widthOf(node.body)[0] === 0 ? node.min : 0;
      return (turns - node.min + 1 + emptyTurns) * worstCasePaths(node.body, length) ** turns;
    }
  }
}
