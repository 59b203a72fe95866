/** PEP 508's requirements and PEP 440's versions, as far as they can be judged from a list of packages. */

const NAME = "[A-Za-z0-9][\\w.-]*";
const VERSION =
  /^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[._-]?(alpha|a|beta|b|rc|c|preview|pre)[._-]?(\d*))?(?:-(\d+)|[._-]?(?:post|rev|r)[._-]?(\d*))?(?:[._-]?dev[._-]?(\d*))?(?:\+([a-z\d._-]+))?$/;
const ARCHIVE = /(?:^|\/)([A-Za-z\d][\w.-]*?)-(\d[\w.!+]*?)(?:-[^/]+\.whl|\.zip|\.tgz|\.tar\.\w+)$/;
const CLAUSE = /^(===|==|~=|!=|<=|>=|<|>)\s*(\S+)$/;

/** `Foo_Bar` and `foo-bar` are one package. */
export function canonicalName(name: string): string {
  return name.toLowerCase().replace(/[._-]+/g, "-");
}

export interface Requirement {
  /** As it was written. A folder, or a repository's URL without `#egg=`, names no package. */
  readonly name?: string;
  /** Absent when only pip can tell whether it is met, as with extras and markers. */
  isMetBy?(version: string): boolean;
}

export function parseRequirement(line: string): Requirement {
  const [, named] =
    new RegExp(`[#&]egg=(${NAME})`).exec(line) ?? new RegExp(`^(${NAME})\\s*@`).exec(line) ?? [];
  if (named) return { name: named, isMetBy: () => true };
  const [, packed, packedVersion = ""] = ARCHIVE.exec(line) ?? [];
  if (packed) return { name: packed, isMetBy: (version) => meets(version, "==", packedVersion) };
  if (/[/\\]|^\.|\.(whl|zip|tgz|tar\.\w+)$/.test(line)) return {};
  const [, name, rest = ""] = new RegExp(`^(${NAME})(.*)$`, "s").exec(line) ?? [];
  const clauses = rest.trim() === "" ? [] : rest.split(",").map((part) => CLAUSE.exec(part.trim()));
  if (rest.includes(";") || clauses.includes(null)) return { name };
  return {
    name,
    isMetBy: (version) => clauses.every((clause) => meets(version, clause?.[1] ?? "", clause?.[2] ?? "")),
  };
}

interface Version {
  /** The epoch, then the release's numbers. */
  readonly release: number[];
  /** Orders the pre-, post- and development releases of one release. */
  readonly stage: number[];
  readonly isEarly: boolean;
  readonly isPost: boolean;
  readonly local?: string;
}

function parseVersion(written: string): Version | undefined {
  const [, epoch = 0, release, phase, pre, dashed, post = dashed, dev, local] =
    VERSION.exec(written.toLowerCase()) ?? [];
  if (!release) return undefined;
  const finalRank = dev !== undefined && post === undefined ? -1 : 3;
  const rank = phase === undefined ? finalRank : phase[0] === "a" ? 0 : phase[0] === "b" ? 1 : 2;
  return {
    release: [epoch, ...release.split(".")].map(Number),
    stage: [rank, pre ?? 0, post ?? -1, dev ?? Number.MAX_SAFE_INTEGER].map(Number),
    isEarly: phase !== undefined || dev !== undefined,
    isPost: post !== undefined,
    local,
  };
}

function compare(
  left: readonly number[],
  right: readonly number[],
  length = Math.max(left.length, right.length),
) {
  return Array.from({ length }, (_, at) => (left[at] ?? 0) - (right[at] ?? 0)).find(Boolean) ?? 0;
}

function meets(installed: string, operator: string, written: string): boolean {
  const [have, want] = [parseVersion(installed), parseVersion(written.replace(/\.\*$/, ""))];
  if (operator === "===" || !have || !want) return operator.startsWith("==") && installed === written;
  const byRelease = compare(have.release, want.release);
  const order = byRelease || compare(have.stage, want.stage);
  const isEqual = written.endsWith(".*")
    ? compare(have.release, want.release, want.release.length) === 0
    : order === 0 && (want.local === undefined || want.local === have.local);
  switch (operator) {
    case "==":
      return isEqual;
    case "!=":
      return !isEqual;
    case "~=":
      return order >= 0 && compare(have.release, want.release, want.release.length - 1) === 0;
    case "<=":
      return order <= 0;
    case ">=":
      return order >= 0;
    case "<":
      return order < 0 && !(byRelease === 0 && have.isEarly && !want.isEarly);
    default:
      return order > 0 && !(byRelease === 0 && have.isPost && !want.isPost);
  }
}
