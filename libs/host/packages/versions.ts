import { ExecutionError } from "../../execution/index.ts";
import { globMatches } from "../../python/index.ts";

/** Gives -1, 0 or 1. */
export type VersionOrder = (left: string, right: string) => number;

function splitVersion(version: string): { epoch: string; upstream: string; release: string } {
  const epoch = /^(\d+):/.exec(version)?.[1];
  const rest = withoutEpoch(version);
  const dash = rest.includes("-") ? rest.lastIndexOf("-") : rest.length;
  return { epoch: epoch ?? "0", upstream: rest.slice(0, dash), release: rest.slice(dash + 1) };
}

export function withoutEpoch(version: string): string {
  return version.replace(/^\d+:/, "");
}

function order<T extends bigint | string | number>(left: T, right: T): number {
  return Number(left > right) - Number(left < right);
}

/** The order of deb-version(7). */
export const compareDebian: VersionOrder = (left, right) => {
  const [a, b] = [splitVersion(left), splitVersion(right)];
  return (
    order(BigInt(a.epoch), BigInt(b.epoch)) ||
    compareDebianPart(a.upstream, b.upstream) ||
    compareDebianPart(a.release, b.release)
  );
};

function compareDebianPart(left: string, right: string): number {
  // Splitting on a captured group puts text at the even places and numbers at the odd ones.
  const [a, b] = [left.split(/(\d+)/), right.split(/(\d+)/)];
  for (let at = 0; at < Math.max(a.length, b.length); at++) {
    const [x, y] = [a[at] ?? "", b[at] ?? ""];
    const difference = at % 2 ? order(BigInt(x), BigInt(y)) : compareDebianText(x, y);
    if (difference) return difference;
  }
  return 0;
}

function compareDebianText(left: string, right: string): number {
  for (let at = 0; at < Math.max(left.length, right.length); at++) {
    const difference = order(debianWeight(left[at]), debianWeight(right[at]));
    if (difference) return difference;
  }
  return 0;
}

function debianWeight(character: string | undefined): number {
  if (character === undefined) return 0;
  if (character === "~") return -1;
  return character.charCodeAt(0) + (/[a-z]/i.test(character) ? 0 : 256);
}

/** rpm's order. As in a dependency, a version without a release equals each of its releases. */
export const compareRpm: VersionOrder = (left, right) => {
  const [a, b] = [splitVersion(left), splitVersion(right)];
  return (
    order(BigInt(a.epoch), BigInt(b.epoch)) ||
    compareRpmPart(a.upstream, b.upstream) ||
    (a.release && b.release ? compareRpmPart(a.release, b.release) : 0)
  );
};

function compareRpmPart(left: string, right: string): number {
  const segments = (part: string) => part.match(/\d+|[a-z]+|[~^]/gi) ?? [];
  const [a, b] = [segments(left), segments(right)];
  for (let at = 0; at < Math.max(a.length, b.length); at++) {
    const [x, y] = [a[at] ?? "", b[at] ?? ""];
    const difference =
      order(rpmRank(x), rpmRank(y)) || (/^\d/.test(x) ? order(BigInt(x), BigInt(y)) : order(x, y));
    if (difference) return difference;
  }
  return 0;
}

/** Tilde, then the end, then caret, then letters, then numbers. */
function rpmRank(segment: string): number {
  const special = ["~", "", "^"].indexOf(segment);
  if (special >= 0) return special;
  return /^\d/.test(segment) ? 4 : 3;
}

const ACCEPTED_ORDERS: Readonly<Record<string, readonly number[]>> = {
  "=": [0],
  "==": [0],
  "!=": [-1, 1],
  "<": [-1],
  "<=": [-1, 0],
  ">": [1],
  ">=": [0, 1],
};

export interface MatchOptions {
  /** By default an epoch counts only when the condition has one. */
  readonly ignore_epoch?: boolean;
  /** Makes a single exact version a minimum. */
  readonly allow_updates?: boolean;
}

/** Compiles `1.2-3`, `1.2*` or `>=1.2, <2, !=1.5`. */
export function versionMatcher(
  wanted: string,
  compare: VersionOrder,
  options: MatchOptions = {},
): (version: string) => boolean {
  const conditions = wanted.split(",");
  const tests = conditions.map((condition) => {
    const [, operator = "=", bound] = /^([<>=!]=|[<>=])?\s*([\w.+~^:*-]+)$/.exec(condition.trim()) ?? [];
    if (bound === undefined) {
      throw new ExecutionError("A package version must look like 1.2-3, 1.2* or '>=1.2, <2'.");
    }
    const isMinimum = options.allow_updates && conditions.length === 1 && operator.startsWith("=");
    const accepted = ACCEPTED_ORDERS[isMinimum ? ">=" : operator] ?? [];
    const ignoresEpoch = options.ignore_epoch ?? !bound.includes(":");
    const plain = (version: string) => (ignoresEpoch ? withoutEpoch(version) : version);
    return (version: string) => {
      const [have, want] = [plain(version), plain(bound)];
      return accepted.includes(
        globMatches(want, have) ? 0 : compare(have, want.replace(/\*$/, "")) || differs(want),
      );
    };
  });
  return (version) => tests.every((test) => test(version));
}

/** A wildcard that didn't match is never equal, even when its stem is. */
function differs(bound: string): number {
  return bound.includes("*") ? -1 : 0;
}
