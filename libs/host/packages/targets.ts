import { INVALID, InvalidArgumentsError, listOf, parameter, text } from "../../execution/index.ts";
import { isDict, type Value } from "../../python/index.ts";

/** A package, and the versions of it that will do: see `versionMatcher`. */
export interface PackageTarget {
  readonly name: string;
  readonly version?: string;
}

/** It can't begin like an option, nor end in the `-` that makes apt remove a package. */
const PACKAGE_NAME = /^[\w*][\w+.:*()/-]*(?<!-)$/;

export function checkPackageName(name: string): string {
  if (PACKAGE_NAME.test(name)) return name;
  throw new InvalidArgumentsError(
    "A package name holds only letters, digits and + . _ : - and can't begin or end with a dash.",
  );
}

function pairOf(value: Value): readonly [string, string | undefined] | undefined {
  const [key, item] = isDict(value) && value.size === 1 ? ([...value][0] ?? []) : [value, null];
  const name = text.convert(key ?? null);
  const detail = item === null || item === undefined ? undefined : text.convert(item);
  return name === INVALID || detail === INVALID ? undefined : [name, detail || undefined];
}

export const targetList = listOf(
  parameter<PackageTarget>("a name or a 'name: version' pair", (value) => {
    const pair = pairOf(value);
    return pair ? { name: pair[0], version: pair[1] } : INVALID;
  }),
);

export const sourceList = listOf(
  parameter<{ name: string; source: string }>("a 'name: package file' pair", (value) => {
    const [name, source] = pairOf(value) ?? [];
    return name && source ? { name, source } : INVALID;
  }),
);

/** `pkgs`, or else the comma-separated `name` with its `version`. */
export function readTargets(given: {
  name?: string;
  version?: string;
  pkgs?: PackageTarget[];
}): PackageTarget[] {
  const { name, version, pkgs } = given;
  const targets = pkgs ?? name?.split(",").map((part) => ({ name: part.trim(), version }));
  if (!targets) throw new InvalidArgumentsError("One of name, pkgs, or sources must be specified.");
  return targets.map((target) => {
    const [bare = "", pinned] = target.name.split(/=(.*)/s);
    return { name: checkPackageName(bare), version: pinned ?? target.version };
  });
}
