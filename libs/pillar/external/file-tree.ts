import { isUtf8 } from "node:buffer";
import { lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import {
  type ArgumentsOf,
  ExecutionError,
  either,
  flag,
  invoker,
  listOf,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import { type Dict, globMatches, isDict, updateDict, type Value } from "../../python/index.ts";
import { unlessAbsent } from "../../roots/index.ts";
import { matchFacts } from "../../sls/match-facts.ts";
import type { MinionRenderer } from "../renderer.ts";
import { MAX_FILE_BYTES } from "../tree.ts";
import type { Source } from "./source.ts";

const params = {
  root_dir: text,
  follow_dir_links: withDefault(flag, false),
  debug: withDefault(flag, false),
  keep_newline: withDefault(either(flag, listOf(text)), false),
  render_default: optional(text),
  renderer_blacklist: optional(listOf(text)),
  renderer_whitelist: optional(listOf(text)),
  template: withDefault(flag, false),
};

type Options = ArgumentsOf<typeof params>;

const NEWLINE = 0x0a;

const kindOf = (path: string) => unlessAbsent(path, () => statSync(path));

/** Each folder under `hosts/ID` and `nodegroups/NAME` becomes a mapping, and each file a value. */
export const fileTree: Source = invoker({ params }, async (options, renderer: MinionRenderer) => {
  const { facts } = renderer;
  const nodegroups = facts.opts.get("nodegroups");
  const groups = (isDict(nodegroups) ? [...nodegroups.keys()].map(String) : []).sort();
  const data: Dict = new Map();
  for (const root of rootsOf(options.root_dir, renderer)) {
    const inGroups = groups
      .filter((name) => kindOf(join(root, "nodegroups", name)))
      .filter((expr) => matchFacts({ type: "nodegroup", expr }, facts) === true);
    for (const top of [
      ...inGroups.map((name) => join(root, "nodegroups", name)),
      join(root, "hosts", facts.id),
    ])
      if (kindOf(top)?.isDirectory()) updateDict(data, await readFolder(top, "", options, renderer));
  }
  return [{ data }];
});

function rootsOf(given: string, { pillarenv, context }: MinionRenderer): string[] {
  if (!isAbsolute(given) && !pillarenv)
    throw new ExecutionError("a relative root_dir needs a pillarenv. Give an absolute path");
  const roots = isAbsolute(given)
    ? [given]
    : context.tree.roots.folders(pillarenv ?? "").map((folder) => join(folder, given));
  const present = roots.filter((root) => kindOf(root)?.isDirectory());
  if (present.length === 0) throw new ExecutionError(`its root_dir ${given} is not a folder`);
  return present;
}

async function readFolder(
  top: string,
  within: string,
  options: Options,
  renderer: MinionRenderer,
): Promise<Dict> {
  const data: Dict = new Map();
  const folder = join(top, within);
  for (const name of (unlessAbsent(folder, () => readdirSync(folder)) ?? []).sort()) {
    const path = join(folder, name);
    const stats = kindOf(path);
    if (stats?.isDirectory()) {
      const isEntered = options.follow_dir_links || !lstatSync(path).isSymbolicLink();
      data.set(name, isEntered ? await readFolder(top, join(within, name), options, renderer) : new Map());
    } else if (stats?.isFile() && stats.size <= MAX_FILE_BYTES) {
      data.set(name, await readValue(path, `${within || "."}/${name}`, options, renderer));
    } else throw new ExecutionError(`${path} is no regular file of at most ${MAX_FILE_BYTES} bytes`);
  }
  return data;
}

async function readValue(
  path: string,
  within: string,
  options: Options,
  renderer: MinionRenderer,
): Promise<Value> {
  const { keep_newline: kept, render_default, renderer_blacklist, renderer_whitelist } = options;
  const whole = unlessAbsent(path, () => readFileSync(path));
  if (!whole) throw new ExecutionError(`${path} was removed while it was being read`);
  const keeps =
    typeof kept === "boolean"
      ? kept
      : kept.some((glob) => [within, within.replace(/^\.\//, "")].some((each) => globMatches(glob, each)));
  const bytes = whole.at(-1) === NEWLINE && !keeps ? whole.subarray(0, -1) : whole;
  if (!isUtf8(bytes)) return new Uint8Array(bytes);
  if (!options.template) return bytes.toString();
  const usual = renderer.context.tree.settings.render;
  return renderer.renderOther(
    { path, text: bytes.toString(), sls: "", saltenv: renderer.pillarenv ?? "base" },
    {
      renderer: render_default ?? usual.renderer,
      blacklist: [...usual.blacklist, ...(renderer_blacklist ?? [])],
      whitelist: renderer_whitelist ?? usual.whitelist,
    },
  );
}
