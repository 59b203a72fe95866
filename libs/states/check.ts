import { readFileSync } from "node:fs";
import {
  bindArguments,
  type Catalog,
  ExecutionError,
  type ExecutionFunction,
  type Facts,
  type FileSource,
} from "../execution/index.ts";
import { failureComment } from "../execution/state-outcome.ts";
import { PACKAGE_FAMILIES } from "../host/packages/families.ts";
import { copyKeepingAliases, type Dict, dict, isDict, pythonStr, type Value } from "../python/index.ts";
import { existsInSalt, mayExistInSalt, offerFunctions, SlsError } from "../sls/index.ts";
import { type Chunk, NO_FUNCTION } from "./compile/chunks.ts";
import { compileStates } from "./compile/compile.ts";
import { describeState } from "./compile/high-data.ts";
import { describeReference } from "./compile/references.ts";
import { DOUBT, NOT_FOUND } from "./error-marks.ts";
import { readStateSettings } from "./render/settings.ts";
import { openStateTree, type StateTree } from "./render/state-tree.ts";
import { describeAbsence } from "./run/absence.ts";
import { readGlobalArguments } from "./run/global-arguments.ts";
import { hasSlot } from "./run/slots.ts";
import { sortArguments } from "./run/sort-arguments.ts";
import { renderSelection } from "./selection.ts";

interface CheckRequest extends Facts {
  readonly files: FileSource;
  readonly catalog: Catalog;
  /** Runs a template's call on the minion. Without it, only pure functions are evaluated. */
  call?(name: string, args: Value[], kwargs: Dict): Promise<Value>;
  /** Answers `mine.get` away from the minion. */
  readonly getFromMine?: ((args: Value[], kwargs: Dict) => Promise<Value>) | undefined;
  /** SLS names to check in place of the highstate. */
  readonly mods?: readonly string[];
  readonly saltenv?: string;
}

/** Stand-ins for what a call might return, by its name. The first that fits is used. */
const PLACEHOLDERS: [RegExp, () => Value][] = [
  [/^log\./, () => true],
  [/exists$|\.(is|has)_|\.(available|enabled|status|contains|search)$/, () => false],
  [/(retcode|version_cmp)$/, () => 0],
  [/^cmd\.run_all$/, () => dict({ pid: 0, retcode: 0, stdout: "", stderr: "" })],
  [/ip_?addrs$/, () => ["192.0.2.1"]],
  [
    /^(mine|publish|saltutil|http)\.|\.(list_|get_all)|(info|interfaces|items|usage|stats|find)$/,
    () => new Map(),
  ],
];

const COMMAND_ARGUMENTS = ["check_cmd", "onlyif", "unless"];
const SALT_CALL = /(^|[\s;&|(`])salt-call\s/;

/**
 * Renders and compiles a minion's highstate, runs no state, and counts what Brine lacks:
 * `{states, errors, missing: {functions, arguments, template_calls}, ignored, not_evaluated}`.
 */
export async function checkHighstate(request: CheckRequest): Promise<Dict> {
  return new Check(request, await request.catalog.listFunctions()).report();
}

class Tally {
  readonly #counts = new Map<string, number>();

  add(name: string): void {
    this.#counts.set(name, (this.#counts.get(name) ?? 0) + 1);
  }

  has(name: string): boolean {
    return this.#counts.has(name);
  }

  commonestFirst(): Dict {
    return new Map<Value, Value>([...this.#counts].sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1)));
  }
}

class Check {
  readonly #request: CheckRequest;
  #listed: ReadonlyMap<string, ExecutionFunction>;
  readonly #facts: Facts;
  readonly #tree: StateTree;
  readonly #errors = new Set<string>();
  readonly #functions = new Tally();
  readonly #arguments = new Tally();
  readonly #ignored = new Tally();
  readonly #templateCalls = new Tally();
  readonly #notEvaluated = new Tally();
  /** What may have sent a template another way than in Salt, without failing. */
  readonly #doubts = new Set<string>();
  /** The calls that got a placeholder in the file being rendered. */
  readonly #standIns = new Set<string>();

  constructor(request: CheckRequest, listed: ReadonlyMap<string, ExecutionFunction>) {
    const { id, saltenv, files } = request;
    const opts = new Map([
      ...dict({ id, test: false, saltenv: null, pillarenv: null }),
      ...request.opts,
      ...dict({ saltenv }),
    ]);
    const [grains, pillar] = [copyKeepingAliases(request.grains), copyKeepingAliases(request.pillar)];
    this.#request = request;
    this.#listed = listed;
    this.#facts = { id, grains, pillar, opts: copyKeepingAliases(opts) };
    this.#tree = openStateTree({
      files,
      site: request.catalog.site,
      facts: () => this.#facts,
      noteDifference: (name) => this.#doubts.add(name),
      // Every function can be called, so that rendering goes on and each call is counted.
      functions: async () => {
        // The top file may have added the site's modules of further environments.
        this.#listed = await request.catalog.listFunctions();
        return {
          ...offerFunctions(
            this.#listed,
            () => this.#facts,
            (...call) => this.#callImpure(...call),
          ),
          hasFunction: () => true,
          isDefined: (name) => this.#isDefined(name),
        };
      },
    });
  }

  async report(): Promise<Dict> {
    const tree: StateTree = {
      ...this.#tree,
      renderFile: (place) => this.#observe(() => this.#tree.renderFile(place)),
    };
    const settings = readStateSettings(this.#facts.opts);
    const rendered = await renderSelection({ tree, settings }, { mods: this.#request.mods });
    const { chunks, errors, lostListens } = compileStates(rendered.high);
    for (const error of [...rendered.errors, ...errors]) this.#errors.add(error);
    for (const { chunk, keyword, reference } of lostListens)
      this.#lose(chunk, keyword, describeReference(reference));
    for (const chunk of chunks) await this.#inspect(chunk, settings.state_strict_arguments);
    for (const problem of (await this.#request.catalog.site?.checkGrains()) ?? []) this.#errors.add(problem);
    for (const name of this.#doubts) if (!this.#templateCalls.has(name)) this.#templateCalls.add(name);
    const warnings = [...rendered.warnings, ...this.#saltCommandWarnings(chunks)];
    return dict({
      states: chunks.length,
      errors: [...this.#errors],
      warnings: warnings.length > 0 ? warnings : undefined,
      missing: dict({
        functions: this.#functions.commonestFirst(),
        arguments: this.#arguments.commonestFirst(),
        template_calls: this.#templateCalls.commonestFirst(),
      }),
      ignored: this.#ignored.commonestFirst(),
      not_evaluated: this.#notEvaluated.commonestFirst(),
    });
  }

  /** Such a command works while Salt is installed, and so may go unnoticed until it is removed. */
  #saltCommandWarnings(chunks: readonly Chunk[]): string[] {
    return chunks.flatMap((chunk) => {
      const commands = [
        chunk.module === "cmd" && chunk.name,
        ...COMMAND_ARGUMENTS.map((key) => chunk.args.get(key)),
      ];
      if (!commands.flat().some((command) => typeof command === "string" && SALT_CALL.test(command)))
        return [];
      return `The ${describeState(chunk)} runs salt-call. Without Salt, its host needs: brine-call --link-salt-names /usr/local/bin`;
    });
  }

  #isDefined(name: string): boolean {
    // Away from the minion, its programs are taken to be there.
    const inSalt = existsInSalt(name, this.#facts.grains, this.#request.call ? undefined : () => true);
    const exists = this.#listed.has(name);
    if (inSalt === undefined && !exists && mayExistInSalt(name)) this.#doubts.add(name);
    if (!exists && this.#request.catalog.site?.isLacking(name)) this.#doubts.add(name);
    return inSalt ?? exists;
  }

  #callImpure(name: string, args: Value[], kwargs: Dict): Value | Promise<Value> {
    const exists = this.#listed.has(name);
    if (exists && this.#request.call) return this.#request.call(name, args, kwargs);
    if (name === "mine.get" && this.#request.getFromMine) return this.#request.getFromMine(args, kwargs);
    (exists ? this.#notEvaluated : this.#templateCalls).add(name);
    if (!exists) this.#noteAbsence("modules", name);
    this.#standIns.add(name);
    return PLACEHOLDERS.find(([pattern]) => pattern.test(name))?.[1]() ?? "placeholder";
  }

  #noteAbsence(kind: "modules" | "states", name: string): void {
    const why = this.#request.catalog.site?.whyAbsent(kind, name);
    if (why) this.#errors.add(why);
  }

  /** Counts the filter, test or renderer that a failed rendering lacked. */
  async #observe<T>(render: () => Promise<T>): Promise<T> {
    this.#standIns.clear();
    try {
      return await render();
    } catch (error) {
      if (!(error instanceof SlsError)) throw error;
      if (error.missing) this.#templateCalls.add(`${error.missing.kind}:${error.missing.name}`);
      if (error.missing || this.#standIns.size === 0) throw error;
      const doubt = `${DOUBT} ${[...this.#standIns].join(", ")})`;
      throw new SlsError(error.file, error.line, `${error.reason} ${doubt}`);
    }
  }

  async #inspect(chunk: Chunk, strict: boolean): Promise<void> {
    for (const [kind, references] of chunk.lost) for (const lost of references) this.#lose(chunk, kind, lost);
    const full = `${chunk.module}.${chunk.fun}`;
    const fn = await this.#request.catalog.findState(chunk.module, chunk.fun);
    if (!fn) {
      if (chunk.fun === NO_FUNCTION) this.#errors.add(describeAbsence(chunk, this.#request.catalog));
      else this.#functions.add(full);
      this.#noteAbsence("states", full);
      return;
    }
    const family = pythonStr(this.#facts.grains.get("os_family") ?? "");
    if (/^pkg(repo)?$/.test(chunk.module) && family && !PACKAGE_FAMILIES.includes(family))
      this.#functions.add(`${full}:${family}`);
    const { own, global, refused, ignored, variables } = sortArguments(chunk, fn, strict);
    for (const key of refused) this.#arguments.add(`${full}:${key}`);
    for (const key of ignored) this.#ignored.add(`${full}:${key}`);
    const extras: Dict = new Map(variables.map((key) => [key, own.get(key) ?? null]));
    for (const key of variables) own.delete(key);
    try {
      const { onlyif, unless } = readGlobalArguments(global);
      const called = [...onlyif, ...unless].flatMap((test) =>
        isDict(test) ? pythonStr(test.get("fun") ?? null) : [],
      );
      if (!hasSlot(own)) {
        const { surplus } = bindArguments(fn, [], own);
        called.push(...(fn.calls?.(chunk.name, surplus) ?? []));
      }
      for (const name of called) if (!this.#listed.has(name)) this.#functions.add(`${full}:${name}`);
    } catch (error) {
      this.#errors.add(`Invalid arguments to ${full} of ${describeState(chunk)}: ${failureComment(error)}`);
    }
    await this.#inspectTemplate(chunk, extras);
  }

  /** Renders a state's `salt://` template for what it lacks. Other faults may pass once earlier states ran. */
  async #inspectTemplate(
    { args, name, origin: { env = "base", sls = "" } }: Chunk,
    extras: Dict,
  ): Promise<void> {
    const source = [args.get("source")].flat()[0];
    if (args.get("template") !== "jinja" || typeof source !== "string" || !source.startsWith("salt://"))
      return;
    const path = source.slice("salt://".length);
    const variables = dict({ name, source, user: null, group: null, mode: null });
    for (const given of [extras, args.get("defaults"), args.get("context")]) {
      if (isDict(given)) for (const pair of given) variables.set(...pair);
    }
    try {
      const served = await this.#tree.files.locate(env, path);
      if (!served) return;
      await this.#observe(() =>
        this.#tree.renderText(readFileSync(served.localPath, "utf8"), { env, path, sls }, variables),
      );
    } catch (error) {
      if (!(error instanceof ExecutionError)) throw error;
    }
  }

  #lose(chunk: Chunk, kind: string, reference: string): void {
    this.#errors.add(`The ${kind} of ${describeState(chunk)} ${NOT_FOUND} ${reference}`);
  }
}
