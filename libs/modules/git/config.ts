import {
  defineState,
  type ExecutionContext,
  ExecutionError,
  flag,
  listOf,
  optional,
  text,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { absolutePath, isDirectory } from "../../host/files/index.ts";
import { findUser, which } from "../../host/system/index.ts";
import { dict, isEqual, pythonRepr } from "../../python/index.ts";
import { Git, outputOf } from "./command.ts";
import { argumentRules, word } from "./params.ts";

export const scopeParams = { user: optional(text), global: withDefault(flag, false) };

interface Scope {
  readonly repo?: string;
  readonly user?: string;
  readonly global: boolean;
}

/** A user's own configuration, or a repository's. */
export class GitConfig {
  readonly #git: Git;
  readonly #scope: string;

  constructor({ repo, user, global }: Scope, context: ExecutionContext) {
    if (!global && !repo) throw new ExecutionError("Give the repository's path, or set 'global' to True.");
    this.#git = new Git({ target: (!global && repo) || "/", user }, context);
    this.#scope = global ? "--global" : "--local";
  }

  async values(key: string): Promise<string[]> {
    return this.#read("--get-all", key);
  }

  async matching(keyPattern: string, valuePattern?: string): Promise<Map<string, string[]>> {
    const found = new Map<string, string[]>();
    for (const entry of await this.#read("--get-regexp", keyPattern, valuePattern)) {
      const [key = "", value = ""] = entry.split(/\n(.*)/s);
      found.set(key, [...(found.get(key) ?? []), value]);
    }
    return found;
  }

  async set(key: string, values: readonly string[]): Promise<void> {
    for (const [at, value] of values.entries())
      await this.#git.git("config", this.#scope, at === 0 ? "--replace-all" : "--add", "--", key, value);
  }

  async unset(key: string, valuePattern?: string): Promise<void> {
    await this.#git.git(
      "config",
      this.#scope,
      "--unset-all",
      "--",
      key,
      ...(valuePattern ? [valuePattern] : []),
    );
  }

  async #read(action: string, key: string, valuePattern?: string): Promise<string[]> {
    const run = await this.#git.attempt(
      "config",
      this.#scope,
      "--null",
      action,
      "--",
      key,
      ...(valuePattern ? [valuePattern] : []),
    );
    if (run.retcode !== 1 || run.stderr !== "") outputOf(run, "git config failed");
    return run.stdout.split("\0").slice(0, -1);
  }
}

export const valueParams = { value: optional(text), multivar: optional(listOf(text)) };

export function wantedValues({ value, multivar }: { value?: string; multivar?: string[] }): string[] {
  if (value !== undefined && !multivar) return [value];
  if (value === undefined && multivar?.length)
    return multivar.length === 1 ? multivar.join().split(",") : multivar;
  throw new ExecutionError("Give one of 'value' and 'multivar'.");
}

/** In test mode, earlier states may be due to bring git, the user or the repository. */
async function isStillToCome({ repo, user, global }: Scope): Promise<boolean> {
  return (
    !which("git") || (!global && !isDirectory(repo ?? "/")) || (user !== undefined && !(await findUser(user)))
  );
}

const placeParams = { name: word, repo: optional(absolutePath), ...scopeParams };

export const config_set = defineState({
  doc: "Gives a key of a repository's configuration, or of a user's global one, a value or several.",
  ...argumentRules,
  params: { ...placeParams, ...valueParams },
  async apply(args, context) {
    const [config, wanted] = [new GitConfig(args, context), wantedValues(args)];
    const old = context.test && (await isStillToCome(args)) ? [] : await config.values(args.name);
    const subject = `${args.global ? "Global key " : ""}'${args.name}'`;
    const shown = pythonRepr(args.value ?? wanted);
    if (isEqual(old, wanted)) return unchanged(`${subject} is already set to ${shown}`);
    if (!context.test) await config.set(args.name, wanted);
    const comment = `${subject} ${context.test ? "would be" : "was"} ${old.length > 0 ? "set to" : "added as"} ${shown}`;
    return changed(
      context,
      comment,
      new Map([[args.name, dict({ old: old.length > 0 ? old : null, new: wanted })]]),
    );
  },
});

export const config_unset = defineState({
  doc: "Removes the keys that a regular expression matches whole. A key with several values takes all=True.",
  ...argumentRules,
  params: { ...placeParams, value_regex: optional(text), all: withDefault(flag, false) },
  async apply(args, context) {
    const config = new GitConfig(args, context);
    const pattern = `^(${args.name.replace(/^\^|\$$/g, "")})$`;
    const isAbsent = context.test && (await isStillToCome(args));
    const found = isAbsent ? new Map<string, string[]>() : await config.matching(pattern, args.value_regex);
    if (found.size === 0) return unchanged("No matching keys are set");
    const several = [...found].flatMap(([key, values]) => (values.length > 1 ? key : []));
    if (several.length > 0 && !args.all)
      throw new ExecutionError(
        `Several values match for ${several.join(", ")}. Set 'all' to True to remove them.`,
      );
    if (context.test) return changed(context, `${found.size} key(s) would have value(s) unset`, found);
    for (const key of found.keys()) await config.unset(key, args.value_regex);
    return changed(context, "Value(s) successfully unset", found);
  },
});
