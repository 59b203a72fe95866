import { ExecutionError } from "../../execution/index.ts";
import type { Dict } from "../../python/index.ts";
import { layersOf } from "../environment.ts";
import { finished, mergeLayer } from "../layers.ts";
import { MinionRenderer } from "../renderer.ts";
import { gitPillarRemotes } from "./git-remotes.ts";
import type { Source } from "./source.ts";

type PillarRemote = ReturnType<typeof gitPillarRemotes>[number];

/** Each remote's branch is a pillar tree with a top file of its own. A mounted one only adds files to the others. */
export const git: Source = async (items, kwargs, renderer) => {
  if (kwargs.size > 0) throw new ExecutionError("it takes a list of remotes, each as 'BRANCH URL'");
  const { context, pillarenv, facts } = renderer;
  const { config, settings } = context.tree;
  const wanted = gitPillarRemotes(items, config)
    .map((remote) => ({ remote, ...choiceOf(remote, pillarenv ?? settings.saltenv) }))
    .filter(({ env }) => !pillarenv || env === pillarenv);
  const checkouts = await Promise.all(
    wanted.map(async (each) => ({ ...each, folder: await checkOut(each) })),
  );
  const results = [];
  for (const own of checkouts.filter(({ remote }) => !remote.mountpoint)) {
    const others = checkouts.filter(
      (each) => each !== own && each.env === own.env && (own.remote.includes || each.remote.mountpoint),
    );
    const tree = context.tree.withRoots(
      own.env,
      [own, ...others].map(({ folder }) => folder),
    );
    // As in Salt, a remote with no top file only lends its files to the others.
    if (!tree.roots.findSync(own.env, settings.topFile, [own.folder])) continue;
    const layers = await layersOf(new MinionRenderer({ ...facts, pillarenv: own.env }, { ...context, tree }));
    const merged = layers.reduce<Dict>((all, { data }) => mergeLayer(all, data, settings), new Map());
    results.push({
      data: finished(merged, settings.topFile),
      contributions: layers.flatMap((layer) => layer.contributions),
    });
  }
  return results;
};

/** The ref that a remote serves, and as which environment. `asked` is the one that the minion names. */
function choiceOf({ branch, base, env, all_saltenvs }: PillarRemote, asked: string | undefined) {
  if (branch !== "__env__") return { ref: branch, env: env ?? (branch === base ? "base" : branch) };
  const name = asked ?? "base";
  return { ref: all_saltenvs ?? (name === "base" ? base : name), env: env ?? name };
}

async function checkOut({ remote, ref }: { remote: PillarRemote; ref: string }): Promise<string> {
  const { mirror, fallback, shown, root } = remote;
  const { branch, tag } = await mirror.refs();
  const commitOf = (name = "") => branch.get(name) ?? tag.get(name);
  const commit = commitOf(ref) ?? (await mirror.commitNamed(ref)) ?? commitOf(fallback);
  if (!commit)
    throw new ExecutionError(`${shown} has no branch or tag '${ref}'. Correct it, or set fallback`);
  const found = await mirror.checkOut(commit, remote);
  if (!found) throw new ExecutionError(`'${ref}' of ${shown} has no folder '${root}'. Correct its root`);
  return found.folder;
}
