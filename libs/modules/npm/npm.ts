import { tmpdir } from "node:os";
import { type CommandResult, type ExecutionContext, ExecutionError } from "../../execution/index.ts";
import { findProgram, longOptions, succeeded, tryProgram } from "../../host/programs/index.ts";
import { type Dict, dict, isDict, JsonError, parseJson, type Value } from "../../python/index.ts";

/** Without `dir`, packages are global. */
interface Place {
  readonly dir?: string;
  readonly runas?: string;
  readonly registry?: string;
  readonly env?: Record<string, string>;
}

const NAMED = /^((?:@[\w.~-]+\/)?\w[\w.~-]*)(?:@(.*))?$/;

export class Npm {
  readonly #context: ExecutionContext;
  readonly #place: Place;

  constructor(context: ExecutionContext, place: Place) {
    this.#context = context;
    this.#place = place;
  }

  async run(command: readonly string[], operands: readonly string[] = []): Promise<string> {
    return succeeded("npm", await this.#attempt(command, operands)).stdout;
  }

  async install(pkgs: readonly string[], isDry = false): Promise<Value> {
    return reportOf(await this.run(["install", "--json", ...longOptions({ "dry-run": isDry })], pkgs));
  }

  /** The packages by name, or those that meet `spec`. npm also fails over a tree that it lists with faults. */
  async list(spec?: string, depth: number | undefined = 0): Promise<Dict> {
    const result = await this.#attempt(["ls", "--json", ...longOptions({ depth })], spec ? [spec] : []);
    const report = /^\{/m.test(result.stdout)
      ? reportOf(result.stdout)
      : reportOf(succeeded("npm", result).stdout);
    const [found, error] = ["dependencies", "error"].map((key) =>
      isDict(report) ? report.get(key) : undefined,
    );
    // A prefix in which nothing was ever installed has no folder to list.
    if (isDict(error) && !["ELSPROBLEMS", "ENOENT"].includes(String(error.get("code"))))
      succeeded("npm", result);
    return isDict(found) ? found : dict();
  }

  /** Gives `name@version` of the installed package that meets `spec`, if one does. */
  async satisfier(spec: string, installed: Dict): Promise<string | undefined> {
    const [, given, range] =
      /\.(tgz|tar|tar\.gz)$/.test(spec) && !spec.includes("@", 1) ? [] : (NAMED.exec(spec) ?? []);
    const versionOf = (name: Value, packages = installed) => {
      const found = packages.get(name);
      return isDict(found) && found.has("version") ? `${name}@${found.get("version")}` : undefined;
    };
    if (given !== undefined) {
      const have = versionOf(given);
      if (!have || !range || have === spec) return have;
      if (/^\d+\.\d+\.\d+$/.test(range)) return undefined;
      if (/^(v?\d|[\^~<>=*])[^:/]*$/.test(range)) return versionOf(given, await this.list(spec));
    }
    if (installed.size === 0) return undefined;
    // Only npm can tell which package and version a tag, URL or path stands for.
    const packed = await this.#attempt(["pack", "--json", "--dry-run", "--ignore-scripts"], [spec]);
    const [manifest] = packed.retcode === 0 ? [reportOf(packed.stdout)].flat() : [];
    if (!isDict(manifest)) return undefined;
    const name = given ?? manifest.get("name") ?? null;
    return versionOf(name) === `${name}@${manifest.get("version")}` ? versionOf(name) : undefined;
  }

  #attempt(command: readonly string[], operands: readonly string[]): Promise<CommandResult> {
    const { dir, runas, registry, env } = this.#place;
    return tryProgram(this.#context, {
      argv: [findProgram(["npm"], "npm"), ...command, ...(dir ? [] : ["--global"]), "--", ...operands],
      cwd: dir ?? tmpdir(),
      runas,
      // In the environment, a registry's login is hidden from other users.
      env: {
        npm_config_update_notifier: "false",
        ...env,
        ...(registry && { npm_config_registry: registry }),
      },
    });
  }
}

/** npm's report comes after whatever the packages' scripts print. */
function reportOf(output: string): Value {
  try {
    return parseJson(output.slice([...output.matchAll(/^[[{]/gm)].at(-1)?.index));
  } catch (error) {
    if (error instanceof JsonError)
      throw new ExecutionError("npm gave no report in JSON. Brine needs npm 7 or later.");
    throw error;
  }
}
