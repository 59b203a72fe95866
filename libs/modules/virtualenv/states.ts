import { join } from "node:path";
import type { ArgumentsOf, StateContext, StateModule } from "../../execution/index.ts";
import { attempt, changed, unchanged } from "../../execution/state-outcome.ts";
import { absolutePath, joinLines, readLines, statOf, writeHostFile } from "../../host/files/index.ts";
import * as py from "../../host/pip/index.ts";
import { emptyByDefault, runProgram, succeeded } from "../../host/programs/index.ts";
import { type Dict, dict } from "../../python/index.ts";
import { defineApplicationState } from "../common/planned-state.ts";

const { bin_env: _, ...place } = py.placeParams;
const params = {
  name: absolutePath,
  pip_pkgs: emptyByDefault(py.packageList),
  ...py.virtualenvParams,
  ...place,
  ...py.installParams,
};

type Arguments = ArgumentsOf<typeof params>;

const SYSTEM_PACKAGES = "include-system-site-packages";

async function pythonVersion({ name, user }: Arguments, context: StateContext): Promise<string> {
  const argv = [join(name, "bin/python"), "-V"];
  return (await runProgram(context, { argv, runas: user, mergeStderr: true })).stdout.trim();
}

async function alignSystemPackages(
  { name, system_site_packages: wanted }: Arguments,
  context: StateContext,
  changes: Dict,
) {
  const path = join(name, "pyvenv.cfg");
  const lines = await readLines(path);
  const at = lines.findIndex((line) => line.startsWith(SYSTEM_PACKAGES));
  if (wanted === undefined || at < 0 || /=\s*true/i.test(lines[at] ?? "") === wanted) return;
  lines[at] = `${SYSTEM_PACKAGES} = ${wanted}`;
  // The environment may be another user's, who could have put a link here.
  if (!context.test) await writeHostFile(path, joinLines(lines), { followSymlinks: false });
  changes.set("system_site_packages", wanted);
}

async function alignPackages(pip: py.Pip, named: Arguments, context: StateContext, changes: Dict) {
  if (named.pip_pkgs.length + named.requirements.length + named.editable.length === 0) return;
  const before = await pip.list();
  const request = py.unmet({ ...named, pkgs: named.pip_pkgs, saltenv: context.saltenv }, before, named.cwd);
  if (!request) return;
  if (context.test) {
    const wanted = py.describeRequest(request);
    if (await py.wouldInstall(pip, request)) changes.set("packages", dict({ new: wanted, old: "" }));
    return;
  }
  succeeded("pip", await py.install(pip, request));
  const after = await pip.list();
  const [added, gone] = [py.newIn(after, before), py.newIn(before, after)];
  if (added.length + gone.length > 0)
    changes.set("packages", dict({ new: added.length > 0 ? added : "", old: gone.length > 0 ? gone : "" }));
}

const managed = defineApplicationState({
  doc: "Makes sure that a Python environment exists, with the given packages or requirements.",
  params,
  strict: false,
  lacks: { ...py.LACKING_ARGUMENTS, pip_download: null },
  aliases: {
    pip_upgrade: "upgrade",
    pip_exists_action: "exists_action",
    pip_ignore_installed: "ignore_installed",
    pip_no_cache_dir: "no_cache_dir",
    pip_cache_dir: "cache_dir",
    pip_download_cache: "download_cache",
  },
  async apply(named, context) {
    const { name, clear } = named;
    const pip = new py.Pip(context, { ...named, bin_env: name });
    const exists = statOf(join(name, "bin/python")) !== undefined;
    const changes: Dict = new Map();
    let comment = "virtualenv exists";
    if (exists && clear) {
      changes.set("cleared_packages", py.newIn(await pip.list(), new Map()));
      changes.set("old", await pythonVersion(named, context));
    }
    if (exists && !clear) await alignSystemPackages(named, context, changes);
    else if (context.test) {
      return changed(
        context,
        `Virtualenv ${name} is set to be ${exists ? "cleared" : "created"}`,
        changes.set("new", name),
      );
    } else {
      await py.createVirtualenv(context, name, named);
      changes.set("new", await pythonVersion(named, context));
      comment = exists ? "Cleared existing virtualenv" : "Created new virtualenv";
    }
    const finish = async () => {
      await alignPackages(pip, named, context, changes);
      return changes.size === 0 ? unchanged(comment) : changed(context, comment, changes);
    };
    // A new environment is a change, even when its packages fail.
    return context.test ? finish() : { ...(await attempt(finish)), changes };
  },
});

export const states: StateModule = { managed, manage: managed };
