import { lstatSync, type Stats, symlinkSync } from "node:fs";
import { dirname, normalize } from "node:path";
import {
  defineState,
  ExecutionError,
  flag,
  optional,
  type StateContext,
  type StateResult,
  text,
  withDefault,
} from "../../../execution/index.ts";
import { changed, unchanged } from "../../../execution/state-outcome.ts";
import {
  entryAt,
  isDirectory,
  linkTarget,
  makeDirectories,
  moveEntry,
  ownerParams,
  type Permissions,
  permissionChanges,
  refuseLinkToItself,
  replaceEntry,
  requireAbsolute,
  resolveFullOwner,
  setPermissions,
  withoutFinalSlash,
} from "../../../host/files/index.ts";
import { fileMode, findGroup, findUser, onDisk } from "../../../host/system/index.ts";
import { dict } from "../../../python/index.ts";
import { backupTarget } from "./displace.ts";

export const symlink = defineState({
  doc: "Keeps a symbolic link to a target.",
  aliases: { owner: "user" },
  params: {
    name: text,
    target: text,
    force: withDefault(flag, false),
    backupname: optional(text),
    makedirs: withDefault(flag, false),
    ...ownerParams,
    mode: optional(fileMode),
    atomic: withDefault(flag, false),
    disallow_copy_and_unlink: withDefault(flag, false),
    inherit_user_and_group: withDefault(flag, false),
  },
  async apply(args, context) {
    const { target } = args;
    const path = withoutFinalSlash(requireAbsolute(args.name));
    const current = entryAt(path);
    const link = current?.isSymbolicLink() ? current : undefined;
    const inherited = args.inherit_user_and_group ? link : undefined;
    const owner = await resolveFullOwner(
      { user: args.user ?? inherited?.uid, group: args.group ?? inherited?.gid },
      context,
    );
    if (link && tidy(linkTarget(path)) === tidy(target)) return ownLink(path, link, owner, context);

    const obstacle = link ? undefined : current;
    const backup = obstacle && args.backupname && backupTarget(path, args.backupname, args.force);
    if (obstacle && !backup && !args.force && !(args.atomic && !obstacle.isDirectory())) {
      throw new ExecutionError(
        context.test
          ? `File or directory exists where the symlink ${path} should be. Did you mean to use force?`
          : `${obstacle.isDirectory() ? "Directory" : "File"} exists where the symlink ${path} should be`,
      );
    }
    refuseLinkToItself(path, target);
    const parent = dirname(path);
    const orphaned = `Directory ${parent} for symlink is not present`;
    if (context.test) {
      if (link)
        return changed(
          context,
          `Link ${path} target is set to be changed to ${target}`,
          dict({ change: path }),
        );
      let comment = obstacle
        ? `The file or directory ${path} is set for ${backup ? "backup" : "removal"} to make way for a new symlink targeting ${target}`
        : `Symlink ${path} to ${target} is set for creation`;
      if (!isDirectory(parent)) comment += `\n${args.makedirs ? `${parent} will be created` : orphaned}`;
      return changed(context, comment, dict({ new: obstacle ? undefined : path }));
    }

    if (!args.makedirs && !isDirectory(parent)) throw new ExecutionError(orphaned);
    makeDirectories(parent, { ...owner, mode: args.mode });
    await replaceEntry(path, async (temporary) => {
      symlinkSync(onDisk(target), onDisk(temporary));
      setPermissions(temporary, lstatSync(onDisk(temporary)), owner);
      if (backup) await moveEntry(path, backup, !args.disallow_copy_and_unlink);
    });
    return changed(context, `Created new symlink ${path} -> ${target}`, dict({ new: path }));
  },
});

function tidy(target: string): string {
  return withoutFinalSlash(normalize(target));
}

async function ownLink(
  path: string,
  link: Stats,
  owner: Permissions,
  context: StateContext,
): Promise<StateResult> {
  const wanted = `${owner.user?.label}:${owner.group?.label ?? link.gid}`;
  const present = `The symlink ${path} is present`;
  if (permissionChanges(link, owner).size === 0) {
    return unchanged(context.test ? present : `Symlink ${path} is present and owned by ${wanted}`);
  }
  if (context.test) {
    const old = `${(await findUser(link.uid))?.name ?? link.uid}:${(await findGroup(link.gid))?.name ?? link.gid}`;
    const comment = `${present}, but the ownership of the symlink would be changed from ${old} to ${wanted}`;
    return changed(context, comment, dict({ ownership: old }));
  }
  setPermissions(path, link, owner);
  return changed(context, `Set ownership of symlink ${path} to ${wanted}`, dict({ ownership: wanted }));
}
