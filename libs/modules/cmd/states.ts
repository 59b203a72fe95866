import { statSync } from "node:fs";
import {
  type ArgumentsOf,
  anyValue,
  defineState,
  either,
  flag,
  INVALID,
  mapping,
  optional,
  type ParameterList,
  parameter,
  type StateContext,
  type StateModule,
  type StateResult,
  type Surplus,
  text,
  withDefault,
} from "../../execution/index.ts";
import { redactUrl } from "../../host/sources/index.ts";
import { type Dict, dict, isDict, pythonStr, type Value } from "../../python/index.ts";
import { runInRoot } from "./chroot.ts";
import { interpretOutput } from "./stateful.ts";

/** Handed as they are to the `cmd` execution module, which checks them. */
const FORWARDED = [
  "runas",
  "group",
  "password",
  "shell",
  "python_shell",
  "env",
  "clean_env",
  "prepend_path",
  "umask",
  "stdin",
  "stdin_raw_newlines",
  "timeout",
  "bg",
  "template",
  "rstrip",
  "redirect_stderr",
  "reset_system_locale",
  "output_encoding",
  "output_loglevel",
  "hide_output",
  "use_vt",
  "ignore_retcode",
  "success_retcodes",
  "success_stdout",
  "success_stderr",
  "pillar",
  "pillarenv",
] as const;

const forwarded = Object.fromEntries(FORWARDED.map((key) => [key, optional(anyValue)]));

/** `[{test_name: COMMAND}]` is stateful too, and names what to run in test mode. */
const testName = parameter("a list holding '- test_name: COMMAND'", (value) => {
  const [entry] = Array.isArray(value) ? value : [value];
  return isDict(entry) && entry.has("test_name") ? pythonStr(entry.get("test_name") ?? null) : INVALID;
});

const commonParams = {
  name: text,
  cwd: optional(text),
  stateful: withDefault(either(flag, testName), false),
  ignore_timeout: withDefault(flag, false),
  ...forwarded,
};

const commandParams = { ...commonParams, root: optional(text) };

const scriptParams = {
  ...commonParams,
  source: optional(text),
  args: optional(anyValue),
  defaults: optional(mapping),
  context: optional(mapping),
};

type Common = ArgumentsOf<typeof commonParams>;

/** Runs the command that `start` makes of `name`, or in test mode only the `test_name` of a stateful one. */
async function execute(
  named: Common & { source?: string },
  context: StateContext,
  quote: string,
  start: (name: string, options: Dict) => Promise<Value>,
): Promise<StateResult> {
  const { stateful, cwd } = named;
  const name = context.test && typeof stateful === "string" ? stateful : named.name;
  const label = `Command ${quote}${name}${quote}`;
  if (context.test && typeof stateful !== "string") {
    return { result: null, comment: `${label} would have been executed` };
  }
  if (cwd && !statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    return { result: false, comment: `Desired working directory "${cwd}" is not available` };
  }
  const given: Record<string, Value | undefined> = named;
  const options = dict({ cwd, python_shell: true, saltenv: context.saltenv });
  for (const key of FORWARDED) if (given[key] !== undefined) options.set(key, given[key]);
  const ran = await start(name, options);
  if (!isDict(ran)) return { result: false, comment: `${label} gave no retcode` };
  if (ran.has("cache_error"))
    return {
      result: false,
      comment: `Unable to cache script ${redactUrl(named.source ?? name)} from saltenv '${context.saltenv}'`,
      changes: ran,
    };
  if (
    named.ignore_timeout &&
    ran.get("retcode") === 1 &&
    / : Timed out after /.test(String(ran.get("stdout")))
  ) {
    ran.set("retcode", 0);
  }
  const succeeded = !ran.get("retcode");
  if (stateful === false) return { result: succeeded, comment: `${label} run`, changes: ran };
  const outcome = interpretOutput(succeeded, ran);
  return context.test && outcome.result && outcome.changes ? { ...outcome, result: null } : outcome;
}

function runCommand(named: ArgumentsOf<typeof commandParams>, context: StateContext): Promise<StateResult> {
  return execute(named, context, '"', (name, options) =>
    named.root ? runInRoot(named.root, name, options, context) : context.call("cmd.run_all", [name], options),
  );
}

function runScript(
  named: ArgumentsOf<typeof scriptParams>,
  context: StateContext,
  { kwargs: extras }: Surplus,
): Promise<StateResult> {
  return execute(named, context, "'", (name, options) => {
    // As in Salt, the words of `name` after the first are the script's arguments, even beside a `source`.
    const [, first = name, rest] = /^(\S+)\s+(.+)$/s.exec(name) ?? [];
    options.set("args", named.args || (rest ?? null));
    if (options.get("template"))
      options.set("context", new Map([...extras, ...(named.defaults ?? []), ...(named.context ?? [])]));
    return context.call("cmd.script", [named.source ?? first], options);
  });
}

/** A state that runs always, and its twin that runs only when something it watches has changed. */
function definePair<P extends ParameterList>(
  deed: string,
  params: P,
  react: (named: ArgumentsOf<P>, context: StateContext, surplus: Surplus) => Promise<StateResult>,
  templateVariables = false,
) {
  const lacks = {
    stdout: null,
    stderr: null,
    with_communicate: true,
    pillar_override: null,
    log_callback: null,
  };
  const shared = { params, lacks, templateVariables, react };
  return {
    always: defineState({ ...shared, doc: `${deed}.`, apply: react }),
    waiting: defineState({
      ...shared,
      doc: `${deed} when a watched state changes.`,
      apply: () => ({ result: true, comment: "" }),
    }),
  };
}

const command = definePair("Runs a command", commandParams, runCommand);
const script = definePair("Fetches a script and runs it", scriptParams, runScript, true);

export const states: StateModule = {
  run: command.always,
  wait: command.waiting,
  watch: command.waiting,
  script: script.always,
  wait_script: script.waiting,
};
