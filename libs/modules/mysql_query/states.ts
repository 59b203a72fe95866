import { dirname } from "node:path";
import {
  type ArgumentsOf,
  ExecutionError,
  flag,
  listOf,
  NotThereError,
  oneOf,
  optional,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { changed, unchanged } from "../../execution/state-outcome.ts";
import { isDirectory, joinLines, requireAbsolute, statOf, writeHostFile } from "../../host/files/index.ts";
import * as my from "../../host/mysql/index.ts";
import { optionalText } from "../../host/programs/index.ts";
import { type Dict, dict, isDict, pythonStr, type Value } from "../../python/index.ts";
import { defineApplicationState } from "../common/planned-state.ts";

const params = {
  name: text,
  database: text,
  output: optionalText,
  grain: optionalText,
  key: optionalText,
  overwrite: withDefault(flag, true),
  check_db_exists: withDefault(flag, true),
  /** The client always has these two. */
  client_flags: optional(listOf(oneOf("multi_statements", "multi_results"))),
  ...my.connectionParams,
};

type Arguments = ArgumentsOf<typeof params>;

/** Where a query's report is kept. */
interface Store {
  readonly shown: string;
  readonly isFilled: boolean;
  save(report: Dict): Promise<unknown>;
}

function storeOf({ output, grain, key }: Arguments, context: StateContext): Store | undefined {
  if (output === undefined) return undefined;
  if (output !== "grain") {
    const path = requireAbsolute(output);
    // Found out after the query, this would have it run again at each try.
    if (!isDirectory(dirname(path))) throw new NotThereError(`The folder ${dirname(path)} does not exist.`);
    return {
      shown: path,
      isFilled: statOf(path) !== undefined,
      save: (report) => writeHostFile(path, linesOf(report)),
    };
  }
  if (!grain) throw new ExecutionError("The output 'grain' needs the argument 'grain'.");
  const current = context.grains().get(grain);
  const others = isDict(current) ? current : dict();
  return {
    shown: `grain: ${grain}${key ? `:${key}` : ""}`,
    isFilled: key ? others.has(key) : current !== undefined,
    save: (report) => context.call("grains.setval", [grain, key ? new Map(others).set(key, report) : report]),
  };
}

function linesOf(report: Dict): string {
  const rows = [report.get("results") ?? report].flat().filter(isDict);
  return joinLines(rows.flatMap((row) => [...row].map((pair) => pair.map(pythonStr).join(":"))));
}

/** The states give each row by column. */
function withNamedColumns(report: Dict): Dict {
  const [columns, rows] = [report.get("columns"), report.get("results")];
  if (!Array.isArray(columns) || !Array.isArray(rows)) return report;
  const named = (row: Value): Dict => new Map([row].flat().map((value, at) => [columns[at] ?? null, value]));
  return report.set("results", rows.map(named));
}

async function runSql(
  named: Arguments,
  context: StateContext,
  read: () => Promise<string | Uint8Array>,
): Promise<StateResult> {
  const store = storeOf(named, context);
  if (store?.isFilled && !named.overwrite)
    return unchanged(`No execution needed. Output is already in ${store.shown}`);
  const sql = await read();
  const mysql = new my.Mysql(context, named);
  if (named.check_db_exists && !(await my.findDatabase(mysql, named.database)))
    throw new NotThereError(`Database ${named.database} is not present`);
  const changes = dict({ query: store ? `Executed. Output into ${store.shown}` : "Executed" });
  if (context.test)
    return changed(
      context,
      `Query would execute, ${store ? `storing result in ${store.shown}` : "not storing result"}`,
      changes,
    );
  const report = withNamedColumns(await my.runUserSql(mysql, named.database, sql));
  await store?.save(report);
  return changed(context, pythonStr(report), changes);
}

export const states: StateModule = {
  run: defineApplicationState({
    doc: "Runs SQL in a MySQL database: at each run, or with overwrite=False until its output exists.",
    ...my.argumentRules,
    params: { ...params, query: text },
    apply: (named, context) => runSql(named, context, async () => named.query),
  }),
  run_file: defineApplicationState({
    doc: "Runs a file of SQL in a MySQL database: at each run, or with overwrite=False until its output exists.",
    ...my.argumentRules,
    params: { ...params, query_file: text },
    apply: (named, context) =>
      runSql(named, context, () => my.readScript(named.query_file, context.saltenv, context)),
  }),
};
