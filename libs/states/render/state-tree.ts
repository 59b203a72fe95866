import type { Facts } from "../../execution/index.ts";
import { type Dict, markOrdered, type Value } from "../../python/index.ts";
import {
  expandSlsPattern,
  MinionTemplates,
  slsNames,
  slsPaths,
  slsVariables,
  type TemplateSurroundings,
} from "../../sls/index.ts";
import { RunFiles } from "./run-files.ts";

export interface Place {
  readonly env: string;
  readonly path: string;
  /** The dotted name; `""` for a top file. */
  readonly sls: string;
}

/** The files of all environments, as one minion renders them during one run. */
export interface StateTree {
  readonly files: RunFiles;
  facts(): Facts;
  useEnvironments(envs: readonly string[]): void;
  /** Lets the files of these SLS names be asked for together. */
  expectSls(env: string, names: readonly string[]): void;
  findSls(env: string, sls: string): Promise<Place | undefined>;
  /** The SLS names that a glob selects. A plain name gives itself. */
  expand(env: string, pattern: string): Promise<string[]>;
  /** The data of an SLS or top file, or `undefined` when there is no such file. Throws an `SlsError`. */
  renderFile(place: Place): Promise<Value | undefined>;
  /** The same for a text that is in no root. */
  renderSource(text: string, place: Place): Promise<Value>;
  renderText(source: string, place: Place, variables: Dict): Promise<string>;
}

const isGlob = (pattern: string): boolean => /[*?[]/.test(pattern);

export function openStateTree(around: TemplateSurroundings): StateTree {
  const files = new RunFiles(around.files);
  const templates = new MinionTemplates({ ...around, files });
  return {
    files,
    facts: around.facts,
    useEnvironments: (envs) => templates.useEnvironments(envs),
    expectSls: (env, names) => files.expect(env, names.filter((name) => !isGlob(name)).flatMap(slsPaths)),
    async findSls(env, sls) {
      for (const path of slsPaths(sls)) if (await files.locate(env, path)) return { env, sls, path };
      return undefined;
    },
    async expand(env, pattern) {
      const listing = isGlob(pattern) ? await files.list(env, "") : undefined;
      return expandSlsPattern(pattern, () => slsNames(listing?.files ?? []));
    },
    async renderFile({ env, path, sls }) {
      const localPath = (await files.locate(env, path))?.localPath;
      if (localPath === undefined) return undefined;
      const text = await templates.read(localPath, path);
      return templates.renderSls({ localPath, text, path, sls, saltenv: env });
    },
    renderSource: (text, { env, path, sls }) => templates.renderSls({ text, path, sls, saltenv: env }),
    renderText: (source, { env, path, sls }, given) => {
      given.forEach(markOrdered);
      return templates.renderText(
        source,
        path,
        env,
        new Map([...slsVariables({ path, sls, saltenv: env }), ...given]),
      );
    },
  };
}
