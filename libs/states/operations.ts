import { ExecutionError } from "../execution/index.ts";
import { type Dict, dict, globMatches, isDict, type Value } from "../python/index.ts";
import { type Chunk, chunkValue } from "./compile/chunks.ts";
import { type Compiled, compileStates } from "./compile/compile.ts";
import { readDefinitions } from "./compile/definitions.ts";
import { highDataValue, readHighData } from "./compile/high-data.ts";
import { prepareCall } from "./run/invoke.ts";
import { runStates } from "./run/runner.ts";
import type { Session } from "./run/session.ts";
import { assignStates, renderSelection, type Selection } from "./selection.ts";

/** What a `state.*` function returns. The retcode is 1 when nothing could run, and 2 when a state failed. */
export interface Answer {
  readonly value: Value;
  readonly retcode: number;
}

export function refusal(messages: string[]): Answer {
  return { value: messages, retcode: 1 };
}

/** Applies SLS files or the highstate; with `id`, only that id and what it needs. */
export async function applyStates(session: Session, selection: Selection, id?: string): Promise<Answer> {
  const disabled = describeDisabled(session, selection.mods ?? ["highstate"]);
  if (disabled.length > 0) return refusal(disabled);
  const { assignments, high, errors, warnings } = await renderSelection(session, selection);
  if (errors.length > 0) return refusal(errors);
  const compiled = compileStates(high);
  if (compiled.errors.length > 0) return refusal(compiled.errors);
  if (!selection.mods && high.declarations.length === 0) return noStates(assignments.size > 0, warnings);
  compiled.chunks[0]?.warnings.push(...warnings);
  const roots = compiled.chunks.filter((chunk) => id === undefined || chunk.id === id);
  if (id !== undefined && roots.length === 0) {
    throw new ExecutionError(
      `No matches for ID '${id}' found in SLS '${selection.mods?.join(",")}' ` +
        `within saltenv '${session.settings.saltenv ?? "base"}'`,
    );
  }
  return run(session, compiled, roots);
}

/** Applies states given as data, in the form of a rendered SLS file. */
export async function applyData(session: Session, data: Dict): Promise<Answer> {
  const errors = data.has("include") ? ["The 'include' declaration needs an SLS file. Use state.apply."] : [];
  const compiled = compileStates(readHighData(data, {}, errors));
  errors.push(...compiled.errors);
  return errors.length > 0 ? refusal(errors) : run(session, compiled);
}

/** Applies the text of an SLS file, which errors call `path`. */
export async function applyText(session: Session, text: string, path: string): Promise<Answer> {
  let data: Value;
  try {
    data = await session.tree.renderSource(text, { env: session.settings.saltenv ?? "base", path, sls: "" });
  } catch (error) {
    if (!(error instanceof ExecutionError)) throw error;
    return refusal([error.message]);
  }
  return isDict(data) ? applyData(session, data) : refusal([`${path} does not render to a dictionary`]);
}

export async function applySingle(
  session: Session,
  fun: string,
  name: string,
  kwargs: Dict,
): Promise<Answer> {
  if (!/^\w+\.\w+$/.test(fun)) return { value: "Invalid function passed", retcode: 1 };
  const modules = new Map([[fun.replace(/\..*/, ""), [kwargs, fun.replace(/.*\./, "")]]]);
  const compiled = compileStates({
    declarations: [{ id: name, origin: {}, modules }],
    extensions: [],
    exclusions: [],
  });
  const [first] = compiled.chunks;
  const call =
    first &&
    (await prepareCall(first, "run", session.context.catalog, session.settings.state_strict_arguments));
  const errors = typeof call === "string" ? [call, ...compiled.errors] : compiled.errors;
  return errors.length > 0 ? refusal(errors) : run(session, compiled);
}

export async function showHighData(session: Session, selection: Selection): Promise<Answer> {
  const { high, errors } = await renderSelection(session, selection);
  // An `extend` may be of a state that only the whole highstate holds.
  if (errors.length === 0) readDefinitions({ ...high, extensions: [] }, errors);
  return errors.length > 0 ? refusal(errors) : { value: highDataValue(high), retcode: 0 };
}

export function showChunks(session: Session, selection: Selection): Promise<Answer> {
  return showCompiled(session, selection, (chunks) => chunks.map(chunkValue));
}

export function showSlsNames(session: Session): Promise<Answer> {
  return showCompiled(session, {}, (chunks) => [...new Set(chunks.map(({ origin }) => origin.sls ?? null))]);
}

export async function showTop(session: Session): Promise<Answer> {
  const { assignments, errors } = await assignStates(session, {});
  return errors.length > 0 ? refusal(errors) : { value: new Map<Value, Value>(assignments), retcode: 0 };
}

/** Whether the SLS files render, and declare all of `ids`. */
export async function statesExist(
  session: Session,
  selection: Selection,
  ids: string[] = [],
): Promise<Answer> {
  const { value } = await showHighData(session, selection);
  return { value: isDict(value) && ids.every((id) => value.has(id)), retcode: 0 };
}

async function showCompiled(
  session: Session,
  selection: Selection,
  show: (chunks: readonly Chunk[]) => Value,
): Promise<Answer> {
  const { high, errors } = await renderSelection(session, selection);
  if (errors.length > 0) return refusal(errors);
  const compiled = compileStates(high);
  return compiled.errors.length > 0 ? refusal(compiled.errors) : { value: show(compiled.chunks), retcode: 0 };
}

async function run(session: Session, compiled: Compiled, roots?: readonly Chunk[]): Promise<Answer> {
  const { results, succeeded } = await runStates(session, compiled, roots);
  return { value: results, retcode: succeeded ? 0 : 2 };
}

function noStates(matched: boolean, warnings: string[]): Answer {
  const comment = matched
    ? "No states found for this minion"
    : "No Top file or master_tops data matches found. Give this minion a target in top.sls.";
  const result = dict({ result: false, comment, name: "No States", changes: new Map(), __run_num__: 0 });
  if (warnings.length > 0) result.set("warnings", warnings);
  return { value: dict({ "no_|-states_|-states_|-None": result }), retcode: 2 };
}

function describeDisabled(session: Session, names: readonly string[]): string[] {
  return names.flatMap((name) =>
    session
      .disabledRuns()
      .filter((pattern) => globMatches(pattern, name))
      .map(
        (pattern) =>
          `The state file "${name}" is currently disabled, to re-enable, run state.enable ${pattern}.`,
      ),
  );
}
