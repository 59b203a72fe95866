import { readFileSync } from "node:fs";
import { ExecutionError, type Facts, type FileSource, UnknownKeywordsError } from "../../execution/index.ts";
import { copyKeepingAliases, type Dict, pythonStr, type Value } from "../../python/index.ts";
import {
  asSlsError,
  expandSlsPattern,
  readRenderSettings,
  renderSls,
  slsNames,
  slsPaths,
  slsVariables,
} from "../../sls/index.ts";
import { renderTemplate, type TemplateHost } from "../../template/index.ts";
import { decodeText } from "../../yaml/index.ts";
import { describeFailure } from "../run/failure.ts";
import { cachedFiles } from "./cached-files.ts";

/** What `salt[...]` offers to templates. */
export interface TemplateFunctions {
  has(name: string): boolean;
  call(name: string, args: Value[], kwargs: Dict): Value | Promise<Value>;
}

export interface TreeHost {
  readonly files: FileSource;
  /** Templates may change these in place, as in Salt. */
  facts(): Facts;
  /** Asked for only once a template mentions `salt`, since it may load every module. */
  functions(): Promise<TemplateFunctions>;
}

export interface Place {
  readonly env: string;
  readonly path: string;
  /** The dotted name; `""` for a top file. */
  readonly sls: string;
}

/** The files of all environments, as one minion renders them during one run. */
export interface StateTree {
  readonly files: FileSource;
  facts(): Facts;
  findSls(env: string, sls: string): Promise<Place | undefined>;
  /** The SLS names that a glob selects. A plain name gives itself. */
  expand(env: string, pattern: string): Promise<string[]>;
  /** The data of an SLS or top file, or `undefined` when there is no such file. Throws an `SlsError`. */
  renderFile(place: Place): Promise<Value | undefined>;
  renderText(source: string, place: Place, variables: Dict): Promise<string>;
}

const MENTIONS_SALT = /\bsalt\b(?!:\/\/)/;

export function openStateTree(host: TreeHost): StateTree {
  const files = cachedFiles(host.files);
  const { opts } = host.facts();
  const slsSettings = readRenderSettings(opts);
  const textOptions = readRenderSettings(
    new Map(opts).set("jinja_sls_env", opts.get("jinja_env") ?? null),
  ).template;
  let functions: TemplateFunctions | undefined;

  async function prepareFor(source: string): Promise<string> {
    if (!functions && MENTIONS_SALT.test(source)) functions = await host.functions();
    return source;
  }

  async function read(env: string, path: string) {
    const served = await files.locate(env, path);
    if (!served) return undefined;
    try {
      return {
        localPath: served.localPath,
        text: await prepareFor(decodeText(readFileSync(served.localPath))),
      };
    } catch (error) {
      throw asSlsError(path, error);
    }
  }

  function templateHost(env: string): TemplateHost {
    const { grains, pillar, opts } = host.facts();
    return {
      variables: new Map(Object.entries({ grains, pillar, opts })),
      load: async (path) => (await read(env, path))?.text,
      hasFunction: (name) => functions?.has(name) ?? false,
      callFunction(name, args, kwargs) {
        try {
          const value = functions?.call(name, args, kwargs) ?? null;
          return value instanceof Promise ? value.catch(throwWithoutValues) : value;
        } catch (error) {
          return throwWithoutValues(error);
        }
      },
    };
  }

  return {
    files,
    facts: () => host.facts(),
    async findSls(env, sls) {
      for (const path of slsPaths(sls)) if (await files.locate(env, path)) return { env, sls, path };
      return undefined;
    },
    async expand(env, pattern) {
      const listing = /[*?[]/.test(pattern) ? await files.list(env, "") : undefined;
      return expandSlsPattern(pattern, () => slsNames(listing?.files ?? []));
    },
    async renderFile({ env, path, sls }) {
      const file = await read(env, path);
      return (
        file &&
        renderSls({ ...file, path, sls, saltenv: env }, { ...templateHost(env), settings: slsSettings })
      );
    },
    async renderText(source, { env, path, sls }, given) {
      const base = templateHost(env);
      const variables = new Map([...base.variables, ...slsVariables({ path, sls, saltenv: env })]);
      for (const [name, value] of given) variables.set(pythonStr(name), copyKeepingAliases(value));
      try {
        return await renderTemplate(await prepareFor(source), path, {
          ...base,
          variables,
          options: textOptions,
        });
      } catch (error) {
        throw asSlsError(path, error);
      }
    },
  };
}

function throwWithoutValues(error: unknown): never {
  throw error instanceof UnknownKeywordsError ? new ExecutionError(describeFailure(error)) : error;
}
