import { type StateModule, text } from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import * as py from "../../host/pip/index.ts";
import { emptyByDefault, hideLogins, optionalText, succeeded } from "../../host/programs/index.ts";
import { type Dict, dict, isDict } from "../../python/index.ts";
import { defineApplicationState, definePlannedState } from "../common/planned-state.ts";

const { requirements, log, proxy, timeout, use_vt } = py.installParams;
const { bin_env, user, cwd } = py.placeParams;

/** As in Salt, only what was asked for is listed, under the name that it was asked by. */
function changesOf(request: py.InstallRequest, touched: string[], after: py.Installed): Dict {
  const changes = dict({
    requirements: request.requirements.length > 0 || undefined,
    editable: request.editable.length > 0 || undefined,
  });
  const names = request.pkgs.map((line) => py.parseRequirement(line).name);
  const asked = new Map(names.flatMap((name) => (name ? [[py.canonicalName(name), name]] : [])));
  const listsAll =
    names.includes(undefined) || (changes.size === 0 && !touched.some((key) => asked.has(key)));
  for (const key of touched.filter((each) => listsAll || asked.has(each)))
    changes.set(`${asked.get(key) ?? after.get(key)?.name}==${after.get(key)?.version}`, "Installed");
  return changes;
}

const installed = defineApplicationState({
  doc: "Makes sure that Python packages, or those of a requirements file, are installed.",
  strict: false,
  lacks: py.LACKING_ARGUMENTS,
  params: {
    name: py.packageList,
    pkgs: emptyByDefault(py.packageList),
    pip_bin: optionalText,
    ...py.placeParams,
    ...py.installParams,
  },
  async apply(named, context) {
    const pip = new py.Pip(context, { ...named, bin_env: named.bin_env ?? named.pip_bin });
    const isNamed = named.pkgs.length + named.requirements.length + named.editable.length === 0;
    const before = await pip.list({ path: named.target });
    const request = py.unmet(
      { ...named, pkgs: isNamed ? named.name : named.pkgs, saltenv: context.saltenv },
      before,
      named.cwd,
    );
    const settled = unchanged(
      `All specified packages are already installed${named.upgrade ? " and up-to-date" : ""}`,
    );
    if (!request) return settled;
    if (context.test) {
      if (!(await py.wouldInstall(pip, request))) return settled;
      const wanted = py.describeRequest(request);
      const changes: Dict = new Map(wanted.map((line) => [line, "Installed"]));
      return changed(context, `Python package(s) set to be installed:\n${wanted.join("\n")}`, changes);
    }
    const { after, touched } = await py.installAndCompare(pip, request, before);
    const isMissing = (line: string) => {
      const { name = "", isMetBy } = py.parseRequirement(line);
      const found = after.get(py.canonicalName(name));
      // A file's name may not be its package's.
      return !line.includes("/") && isMetBy !== undefined && !(found && isMetBy(found.version));
    };
    const missing = request.pkgs.filter(isMissing).map(hideLogins);
    if (missing.length > 0)
      return { result: false, comment: `pip reported success, but doesn't list ${missing.join(", ")}.` };
    if (touched.length === 0) return settled;
    return changed(context, "All packages were successfully installed", changesOf(request, touched, after));
  },
});

const removed = definePlannedState({
  doc: "Makes sure that a Python package isn't installed. With it go those of a requirements file.",
  params: { name: text, requirements, bin_env, user, cwd, log, proxy, timeout, use_vt },
  async plan(named, context) {
    const { name } = named;
    const pip = new py.Pip(context, named);
    const { name: bare = name, isMetBy } = py.parseRequirement(name);
    const found = (await pip.list()).get(py.canonicalName(bare));
    if (!found || isMetBy?.(found.version) === false) return "Package is not installed.";
    const remove = async (files: string[]) =>
      succeeded(
        "pip",
        await pip.attempt(["uninstall", "--yes", ...files, "--", found.name], { log: named.log }),
      );
    return {
      due: `Package ${name} is set to be removed`,
      done: "Package was successfully removed.",
      changes: new Map([[name, "Removed"]]),
      run: () => py.withRequirements(pip, { ...named, saltenv: context.saltenv }, [], remove),
    };
  },
});

const uptodate = defineApplicationState({
  doc: "Upgrades every outdated Python package.",
  params: { name: text, bin_env, user, cwd, use_vt },
  async apply({ name: _, ...place }, context) {
    const found = await context.call(
      context.test ? "pip.list_upgrades" : "pip.upgrade",
      [],
      dict({ ...place, use_vt: undefined }),
    );
    const changes = isDict(found) && !context.test ? found.get("changes") : found;
    if (!isDict(changes) || changes.size === 0) return unchanged("System is already up-to-date.");
    return changed(
      context,
      context.test ? "System update will be performed" : "Upgrade successful.",
      changes,
    );
  },
});

export const states: StateModule = { installed, removed, uptodate };
