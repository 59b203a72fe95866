import { basename, join } from "node:path";
import * as v from "valibot";
import {
  type ArgumentsOf,
  type CommandResult,
  type ExecutionContext,
  ExecutionError,
  environment,
  NotThereError,
  optional,
} from "../../execution/index.ts";
import { probe } from "../files/index.ts";
import { findProgram, longOptions, optionalText, succeeded, tryProgram } from "../programs/index.ts";
import { canonicalName } from "./requirement.ts";

/** Which pip runs, and how. `bin_env` is an environment's folder, a Python, or a pip. */
export const placeParams = {
  bin_env: optionalText,
  user: optionalText,
  cwd: optionalText,
  env_vars: optional(environment),
  env: optional(environment),
  runas: optionalText,
};

export type Place = Partial<ArgumentsOf<typeof placeParams>>;

const listing = v.array(
  v.object({
    name: v.string(),
    version: v.string(),
    latest_version: v.optional(v.string()),
    editable_project_location: v.optional(v.string()),
  }),
);

/** By canonical name. */
export type Installed = Map<string, v.InferOutput<typeof listing>[number]>;

export class Pip {
  readonly context: ExecutionContext;
  readonly place: Place;

  constructor(context: ExecutionContext, place: Place) {
    this.context = context;
    this.place = { ...place, user: place.user ?? place.runas };
  }

  /** `settings` go in the environment, where no other user sees a URL's password. */
  async attempt(
    args: readonly string[],
    settings: Record<string, string | undefined> = {},
  ): Promise<CommandResult> {
    const { bin_env, user, cwd, env, env_vars } = this.place;
    const isFolder = bin_env !== undefined && (await probe(bin_env))?.isDirectory();
    const result = await tryProgram(this.context, {
      argv: [...commandOf(bin_env, isFolder), ...args],
      runas: user,
      cwd: cwd ?? (isFolder ? bin_env : undefined),
      env: {
        PIP_DISABLE_PIP_VERSION_CHECK: "1",
        PIP_NO_INPUT: "1",
        ...(isFolder && { VIRTUAL_ENV: bin_env }),
        ...env,
        ...env_vars,
        ...Object.fromEntries(
          Object.entries(settings).flatMap(([key, value]) =>
            value ? [[`PIP_${key.toUpperCase()}`, value]] : [],
          ),
        ),
      },
    });
    if (result.retcode !== 0 && /No module named pip$/m.test(result.stderr))
      throw new NotThereError(`${result.stderr.trim()}. Install python3-pip.`);
    return result;
  }

  async run(...args: string[]): Promise<string> {
    return succeeded("pip", await this.attempt(args)).stdout;
  }

  async list(options: { path?: string; outdated?: boolean } = {}): Promise<Installed> {
    const output = await this.run("list", "--format=json", ...longOptions(options));
    const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), listing), /^\[.*/m.exec(output)?.[0]);
    if (!parsed.success)
      throw new ExecutionError("pip gave no list of packages. Brine needs pip 9 or later.");
    return new Map(parsed.output.map((item) => [canonicalName(item.name), item]));
  }
}

function commandOf(bin_env: string | undefined, isFolder: boolean | undefined): string[] {
  if (bin_env === undefined) return [findProgram(["python3", "python"], "python3-pip"), "-m", "pip"];
  const candidates = isFolder ? [join(bin_env, "bin/python"), join(bin_env, "python")] : [bin_env];
  const program = findProgram(candidates, "it, or correct bin_env");
  return basename(program).includes("python") ? [program, "-m", "pip"] : [program];
}

/** The packages of `after` that `before` lacks in that version, each as `name==version`. */
export function newIn(after: Installed, before: Installed): string[] {
  return [...after].flatMap(([key, { name, version }]) =>
    before.get(key)?.version === version ? [] : `${name}==${version}`,
  );
}
