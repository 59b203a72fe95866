import { closeSync, openSync, utimesSync } from "node:fs";
import { dirname } from "node:path";
import {
  defineState,
  ExecutionError,
  flag,
  integer,
  NotThereError,
  optional,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import {
  expandHome,
  isDirectory,
  makeDirectories,
  requireAbsolute,
  statOf,
} from "../../../host/files/index.ts";
import { onDisk } from "../../../host/system/index.ts";
import { dict } from "../../../python/index.ts";

export const exists = defineState({
  doc: "Fails unless a path exists.",
  params: { name: text },
  apply({ name }) {
    const path = expandHome(name);
    if (!statOf(path)) throw new NotThereError(`Specified path ${path} does not exist`);
    return unchanged(`Path ${path} exists`);
  },
});

export const missing = defineState({
  doc: "Fails if a path exists.",
  params: { name: text },
  apply({ name }) {
    const path = expandHome(name);
    if (statOf(path)) throw new ExecutionError(`Specified path ${path} exists`);
    return unchanged(`Path ${path} is missing`);
  },
});

export const touch = defineState({
  doc: "Creates a file if need be, and sets its times.",
  strict: true,
  params: {
    name: text,
    atime: optional(integer),
    mtime: optional(integer),
    makedirs: withDefault(flag, false),
  },
  apply({ name, atime, mtime, makedirs }, context) {
    const path = requireAbsolute(name);
    const found = statOf(path);
    const agrees = (seconds: number | undefined, actual: Date) =>
      seconds === undefined || seconds * 1000 === actual.getTime();
    if (found && (atime ?? mtime) !== undefined && agrees(atime, found.atime) && agrees(mtime, found.mtime)) {
      return unchanged(`File ${path} exists and has the correct times`);
    }
    const changes = dict(found ? { touched: path } : { new: path });
    if (context.test) {
      return changed(
        context,
        found ? `Times set to be updated on file ${path}` : `File ${path} is set to be created`,
        changes,
      );
    }
    if (makedirs) makeDirectories(dirname(path));
    if (!isDirectory(dirname(path))) throw new ExecutionError(`Directory not present to touch file ${path}`);
    if (!found) closeSync(openSync(onDisk(path), "a"));
    const now = Date.now() / 1000;
    utimesSync(onDisk(path), atime ?? now, mtime ?? now);
    const kind = found?.isDirectory() ? "directory" : "file";
    return changed(
      context,
      found ? `Updated times on ${kind} ${path}` : `Created empty file ${path}`,
      changes,
    );
  },
});
