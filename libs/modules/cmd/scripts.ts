import { randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { extname, isAbsolute, join } from "node:path";
import {
  defineFunction,
  type ExecutionContext,
  ExecutionError,
  type ExecutionFunction,
  optional,
  text,
  UnknownKeywordsError,
} from "../../execution/index.ts";
import { probe, readBounded } from "../../host/files/index.ts";
import { fetchSource, parseLocation } from "../../host/sources/index.ts";
import { findUser, shellJoin, writeFileAtomic } from "../../host/system/index.ts";
import { type Dict, pythonStr, shellQuote, type Value } from "../../python/index.ts";
import { renderIfAsked } from "../common/templates.ts";
import { argvOf, assertPermitted, execute, outcomeDict } from "./execute.ts";
import { type CommandOptions, commandLine, commandParams } from "./options.ts";

interface Script {
  readonly content: () => string | AsyncIterable<Uint8Array>;
  readonly extension: string;
  readonly shown: string;
  argv(path: string): string[];
}

const REMOVE_AFTERWARDS = ["/bin/sh", "-c", 'file=$1; shift; "$@"; rm -f -- "$file"', "sh"];

/** Runs from a private file, which is removed afterwards. `cwd` holds it, for hosts where /tmp is noexec. */
async function runFromFile(
  script: Script,
  options: CommandOptions,
  context: ExecutionContext,
): Promise<Dict> {
  await assertPermitted(script.shown, context);
  const { cwd, runas, bg } = options;
  const user = runas ? await findUser(runas) : undefined;
  if (runas && !user) throw new ExecutionError(`User '${runas}' is not available`);
  const folder = cwd && isAbsolute(cwd) && (await probe(cwd))?.isDirectory() ? cwd : tmpdir();
  const path = join(folder, `brine-${randomBytes(8).toString("hex")}${script.extension}`);
  const argv = script.argv(path);
  await writeFileAtomic(path, script.content(), {
    mode: 0o500,
    uid: user?.uid,
    sync: false,
  });
  let handedOver = false;
  try {
    const outcome = await execute(
      bg ? [...REMOVE_AFTERWARDS, path, ...argv] : argv,
      script.shown,
      options,
      context,
    );
    handedOver = bg;
    return outcomeDict(outcome);
  } finally {
    if (!handedOver) await rm(path, { force: true });
  }
}

export function defineScript(doc: string, pick: (outcome: Dict) => Value): ExecutionFunction {
  return defineFunction({
    doc: `${doc} The source is a salt:// or web URL, or a path. With template=jinja, other keywords are its variables.`,
    mode: "supervised",
    params: { source: text, args: optional(commandLine), ...commandParams },
    varkwargs: "kwargs",
    async run({ source, args, ...options }, context, { kwargs }) {
      if (!options.template && kwargs.size > 0) {
        throw new UnknownKeywordsError(Array.from(kwargs.keys(), pythonStr));
      }
      const { path, shown } = parseLocation(source, "base");
      const copy = await fetchSource(source, options, context);
      if (!copy) {
        context.setRetcode(1);
        const missing = outcomeDict({
          pid: 0,
          retcode: 1,
          stdout: "",
          stderr: `The script ${shown} was not found.`,
        });
        return pick(missing.set("cache_error", true));
      }
      const rendered = options.template
        ? await renderIfAsked((await readBounded(copy)).toString(), path, options, context, kwargs)
        : undefined;
      const tail = Array.isArray(args) ? shellJoin(args) : (args ?? "");
      const script: Script = {
        content: () => rendered ?? createReadStream(copy),
        extension: extname(path),
        shown: `${shown} ${tail}`.trim(),
        argv: (file) => argvOf(`${shellQuote(file)} ${tail}`, options, context),
      };
      return pick(await runFromFile(script, options, context));
    },
  });
}

export function defineExecCode(doc: string, pick: (outcome: Dict) => Value): ExecutionFunction {
  const { cwd, ...otherParams } = commandParams;
  return defineFunction({
    doc: `${doc} lang is the interpreter, such as python3 or perl.`,
    mode: "supervised",
    params: { lang: text, code: text, cwd, args: optional(commandLine), ...otherParams },
    async run({ lang, code, args = [], ...options }, context) {
      const rendered = await renderIfAsked(code, "code", options, context);
      const script = {
        content: () => rendered,
        extension: "",
        shown: lang,
        argv: (file: string) => [lang, file, args].flat(),
      };
      return pick(await runFromFile(script, options, context));
    },
  });
}
