import { copyFile, mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import {
  defineState,
  flag,
  NotThereError,
  optional,
  type StateContext,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { readBounded } from "../../host/files/index.ts";
import { readSystemFile, writeFileAtomic } from "../../host/system/index.ts";
import { dict, hexDigest, pythonStr } from "../../python/index.ts";
import { alterModule, listModules, moduleFile, policyName, toggle } from "./switches.ts";

/** The store keeps a module in another form, so the digest of the file that was installed is noted in the cache. */
async function install(source: string, context: StateContext, module?: string): Promise<StateResult> {
  const path = await moduleFile(source, context.saltenv, context);
  const fileName = basename(source.replace(/\?.*/, ""));
  const name = module ?? fileName.replace(/\.(pp|cil)(\.bz2)?$/, "");
  const digest = hexDigest("sha256", await readBounded(path));
  const note = join(pythonStr(context.opts.get("cachedir") ?? ""), "selinux-modules", name);
  if (readSystemFile(note) === digest && (await listModules(context)).has(name))
    return unchanged(`Module ${name} is already installed`);
  if (context.test) return { result: null, comment: `Module ${name} is set to be installed` };
  // semodule goes by the file's name, which a cached copy may lack.
  const folder = await mkdtemp(join(tmpdir(), "brine-selinux-"));
  try {
    await copyFile(path, join(folder, fileName));
    await alterModule("install", join(folder, fileName), context);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
  await mkdir(dirname(note), { recursive: true });
  await writeFileAtomic(note, digest);
  return changed(context, `Module ${name} has been installed`, dict({ [name]: "installed" }));
}

async function remove(name: string, context: StateContext): Promise<StateResult> {
  if (!(await listModules(context)).has(name)) return unchanged(`Module ${name} is already absent`);
  if (context.test) return { result: null, comment: `Module ${name} is set to be removed` };
  await alterModule("remove", name, context);
  return changed(context, `Module ${name} has been removed`, dict({ [name]: "removed" }));
}

export const module_install = defineState({
  doc: "Installs a policy module from a file, and again when the file changes.",
  params: { name: text },
  strict: true,
  apply: ({ name }, context) => install(name, context),
});

export const module_remove = defineState({
  doc: "Removes a policy module.",
  params: { name: policyName },
  strict: true,
  apply: ({ name }, context) => remove(name, context),
});

export const module = defineState({
  doc: "Enables or disables a policy module. It can install it from source first, or remove it instead.",
  params: {
    name: policyName,
    module_state: withDefault(toggle, true),
    install: withDefault(flag, false),
    remove: withDefault(flag, false),
    source: optional(text),
  },
  lacks: { version: "any" },
  async apply({ name, module_state: isWanted, ...named }, context) {
    if (named.install && named.remove)
      return { result: false, comment: "Cannot install and remove at the same time" };
    if (named.remove) return remove(name, context);
    const installed = named.install ? await install(named.source ?? name, context, name) : undefined;
    if (installed?.result === null) return installed;
    const isEnabled = (await listModules(context)).get(name);
    if (isEnabled === undefined) throw new NotThereError(`Module ${name} is not available`);
    if (isEnabled === isWanted) return installed ?? unchanged(`Module ${name} is in the desired state`);
    const state = isWanted ? "enabled" : "disabled";
    if (context.test) return { result: null, comment: `Module ${name} is set to be ${state}` };
    await alterModule(isWanted ? "enable" : "disable", name, context);
    return changed(context, `Module ${name} has been ${state}`, dict({ [name]: state }));
  },
});
