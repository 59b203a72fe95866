import {
  anyValue,
  type ExecutionContext,
  ExecutionError,
  type ExecutionFunction,
  InvalidArgumentsError,
  type PythonSls,
  type Signature,
  type StateContext,
  type StateFunction,
  type StateResult,
  withDefault,
} from "../execution/index.ts";
import { decode, decodeValue, validate } from "../protocol/index.ts";
import { type Dict, dict, isDict, isTruthy, pythonStr, typeName, type Value } from "../python/index.ts";
import { Interpreter } from "./interpreter.ts";
import { loadedSchema } from "./messages.ts";
import {
  type Library,
  type Loaded,
  type Member,
  PythonError,
  type PythonFunction,
  SHORT_LIMIT_SECONDS,
} from "./scope.ts";
import type { SiteFile } from "./shelf.ts";

/** One site's use of an interpreter. */
export class Python {
  readonly interpreter: Interpreter;
  readonly #library: Library;
  readonly #limitSeconds: number | undefined;

  constructor(library: Library, limitSeconds: number | undefined, interpreter = new Interpreter()) {
    this.interpreter = interpreter;
    this.#library = library;
    this.#limitSeconds = limitSeconds;
  }

  /** Gives `undefined` to the file's own import and `__virtual__`. */
  async load(file: SiteFile, context: ExecutionContext): Promise<Loaded | undefined> {
    const { kind, path, shown } = file;
    try {
      const { value } = await this.#run("load", { kind, path }, shown, context);
      const loaded = validate(loadedSchema, decode(value));
      if (loaded.state === "loading") return undefined;
      if (loaded.state === "declined") {
        const cause = loaded.isLacking ? "lacking" : undefined;
        return { problem: `${shown} is not loaded: ${loaded.reason}`, isBroken: loaded.isLacking, cause };
      }
      const members = new Map<string, Member>();
      for (const found of loaded.functions) members.set(found.name, { ...found, file, neighbours: members });
      return { names: loaded.names, members };
    } catch (error) {
      if (!(error instanceof PythonError)) throw error;
      return { problem: `Failed to load ${error.message}`, isBroken: true, cause: error.failure.cause };
    }
  }

  async call(
    { file: { kind, path, shown }, attribute }: PythonFunction,
    call: { args: readonly Value[]; kwargs: Dict; dunders?: Dict; opts?: Dict },
    context: ExecutionContext,
  ): Promise<Value> {
    const { value, retcode } = await this.#run(
      "call",
      { kind, path, attribute, ...call },
      shown,
      context,
    ).catch((error: unknown) => {
      const isMisfit = error instanceof PythonError && error.failure.cause === "arguments";
      throw isMisfit ? new InvalidArgumentsError(error.failure.reason) : error;
    });
    // A state has a result of its own.
    if (retcode !== 0 && kind !== "states") context.setRetcode(retcode);
    return decodeValue(value);
  }

  async render(sls: PythonSls, variables: Dict, context: ExecutionContext): Promise<Value> {
    const { path: shown, localPath = shown, text } = sls;
    const source = { shown, localPath, code: text };
    try {
      return decodeValue((await this.#run("render", { source, variables }, shown, context)).value);
    } catch (error) {
      if (!(error instanceof PythonError) || error.failure.file !== shown) throw error;
      const { SlsError } = await import("../sls/errors.ts");
      throw new SlsError(shown, error.failure.line, error.failure.reason);
    }
  }

  asFunction(found: PythonFunction): ExecutionFunction {
    return {
      ...signatureOf(found),
      mode: "isolated",
      invoke: (args, kwargs, context) => this.call(found, { args, kwargs }, context),
    };
  }

  asState(full: string, found: PythonFunction): StateFunction {
    const [state = "", fun = ""] = full.split(".");
    const step = async (called: PythonFunction, kwargs: Dict, context: StateContext) => {
      const { saltenv, sls, stateId, test } = context;
      const low = new Map([
        ...kwargs,
        ...dict({ state, fun, __id__: stateId, __sls__: sls, __env__: saltenv }),
      ]);
      const dunders = dict({ __env__: saltenv, __low__: low });
      const value = await this.call(called, { args: [], kwargs, dunders, opts: dict({ test }) }, context);
      return stateResultOf(value, called);
    };
    const watcher = found.neighbours.get("mod_watch");
    const react =
      watcher && "file" in watcher
        ? (kwargs: Dict, context: StateContext) => {
            const takes = (key: Value) =>
              watcher.varkwargs || watcher.params.some(({ name }) => name === key);
            const offered = [...kwargs, ...dict({ sfun: fun })];
            return step(watcher, new Map(offered.filter(([key]) => takes(key))), context);
          }
        : undefined;
    return { ...signatureOf(found), strict: true, apply: (...call) => step(found, ...call), react };
  }

  #run(method: "load" | "call" | "render", params: object, shown: string, context: ExecutionContext) {
    const configured = context.opts.get("python_timeout");
    const usual = method === "load" ? SHORT_LIMIT_SECONDS : this.#limitSeconds;
    const limitSeconds = isTruthy(configured) ? Number(String(configured)) : usual;
    return this.interpreter.run({ method, params, shown, limitSeconds }, { library: this.#library, context });
  }
}

function signatureOf({ doc, params, varargs, varkwargs, file }: PythonFunction): Signature & { doc: string } {
  const declared = params.map(({ name, fallback }) => [
    name,
    fallback === undefined ? anyValue : withDefault(anyValue, fallback),
  ]);
  return { doc: doc || `From ${file.shown}.`, params: Object.fromEntries(declared), varargs, varkwargs };
}

function stateResultOf(value: Value, { name, file }: PythonFunction): StateResult {
  const refuse = (what: string) =>
    new ExecutionError(
      `${file.shown}: ${name} must return a mapping of result, changes and comment, but ${what}.`,
    );
  if (!isDict(value)) throw refuse(`it returned a ${typeName(value)}`);
  const [result, changes, comment] = ["result", "changes", "comment"].map((key) => {
    if (!value.has(key)) throw refuse(`'${key}' is missing`);
    return value.get(key) ?? null;
  });
  if (!isDict(changes)) throw refuse("its 'changes' is no mapping");
  return {
    result: result === null ? null : isTruthy(result),
    comment: [comment ?? ""].flat().map(pythonStr).join("\n"),
    changes,
    warnings: [value.get("warnings") ?? []].flat().map(pythonStr),
  };
}
