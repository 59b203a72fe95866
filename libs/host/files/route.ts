// Two names may lead to one entry, so whatever replaces or removes asks here what else it would hit.

import { basename, dirname, isAbsolute, join } from "node:path";
import { ExecutionError } from "../../execution/index.ts";
import { entryAt, isSameFile, linkTarget, MAX_LINK_HOPS } from "./paths.ts";

/** Each entry that the system visits to find `path`, and where it ends up. None of them need exist. */
function trace(path: string): { visited: string[]; end: string } {
  const visited: string[] = [];
  const steps = (isAbsolute(path) ? path : `${process.cwd()}/${path}`).split("/");
  let end = "/";
  for (let hops = 0, step = steps.shift(); step !== undefined; step = steps.shift()) {
    end = join(end, step);
    visited.push(end);
    if (!entryAt(end)?.isSymbolicLink() || ++hops > MAX_LINK_HOPS) continue;
    const target = linkTarget(end);
    steps.unshift(...target.split("/"));
    end = isAbsolute(target) ? "/" : dirname(end);
  }
  return { visited, end };
}

/** The folders and links on the way to `path`, and its end. */
export function routeTo(path: string): string[] {
  return trace(path).visited;
}

/** What `path` leads to, by a name without links. */
export function destinationOf(path: string): string {
  return trace(path).end;
}

/** Where the entry itself lies, even when it is a link. */
export function locationOf(path: string): string {
  return join(destinationOf(dirname(path)), basename(path));
}

/** Whether removing `entry` would take `path` along, or cut the way to it. */
export function leadsThrough(path: string, entry: string): boolean {
  const [location, stats] = [locationOf(entry), entryAt(entry)];
  // A bind mount gives a directory a second name.
  const isEntry = (step: string) =>
    step === location || (stats?.isDirectory() && isSameFile(entryAt(step), stats));
  return routeTo(path).some(isEntry);
}

export function refuseNesting(from: string, to: string): void {
  if (leadsThrough(from, to) || leadsThrough(dirname(to), from)) {
    throw new ExecutionError(`"${from}" and "${to}" are the same, or one holds the other`);
  }
}

export function refuseLinkToItself(link: string, target: string): void {
  if (leadsThrough(isAbsolute(target) ? target : `${dirname(link)}/${target}`, link)) {
    throw new ExecutionError(
      `A link at ${link} would take the place of its own target, ${target}. Change one of them.`,
    );
  }
}
