import { linkSync } from "node:fs";
import { dirname } from "node:path";
import {
  defineState,
  ExecutionError,
  flag,
  NotThereError,
  optional,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import {
  entryAt,
  isDirectory,
  isSameFile,
  leadsThrough,
  makeDirectories,
  ownerParams,
  realPath,
  replaceEntry,
  requireAbsolute,
  resolveOwner,
  statOf,
} from "../../../host/files/index.ts";
import { fileMode, onDisk } from "../../../host/system/index.ts";
import { dict } from "../../../python/index.ts";

export const hardlink = defineState({
  doc: "Makes a path a hard link to the target. user, group and dir_mode are for the folders that makedirs creates.",
  aliases: { owner: "user" },
  params: {
    name: text,
    target: text,
    force: withDefault(flag, false),
    makedirs: withDefault(flag, false),
    ...ownerParams,
    dir_mode: optional(fileMode),
  },
  async apply(args, context) {
    const [path, target] = [requireAbsolute(args.name), requireAbsolute(args.target)];
    const owner = await resolveOwner(args, context);
    const [current, original] = [entryAt(path), statOf(target)];
    if (!original) throw new NotThereError(`Target ${target} for hard link does not exist`, target);
    if (original.isDirectory()) throw new ExecutionError(`Unable to hard link from directory ${target}`);
    if (isDirectory(path)) throw new ExecutionError(`Unable to hard link to directory ${path}`);
    if (isSameFile(current, original))
      return unchanged(`Target of hard link ${path} is already pointing to ${target}`);
    if (leadsThrough(target, path))
      throw new ExecutionError(`The target ${target} leads through ${path} itself`);
    // What has another name loses nothing by being replaced.
    const isLastName = current?.nlink === 1;
    if (isLastName && !args.force)
      throw new ExecutionError(`File exists where the hard link ${path} should be`);
    if (!args.makedirs && !isDirectory(dirname(path)))
      throw new NotThereError(`Directory ${dirname(path)} for hard link is not present`, dirname(path));
    const changes = dict({
      forced: isLastName ? "File for hard link was forcibly replaced" : undefined,
      new: path,
    });
    if (context.test) return changed(context, `Hard link ${path} to ${target} is set for creation`, changes);
    makeDirectories(dirname(path), { ...owner, mode: args.dir_mode });
    await replaceEntry(path, (temporary) => linkSync(onDisk(realPath(target)), onDisk(temporary)));
    const verb = current && !isLastName ? "Set target of" : "Created new";
    return changed(context, `${verb} hard link ${path} -> ${target}`, changes);
  },
});
