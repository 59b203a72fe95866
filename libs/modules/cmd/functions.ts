import { defineFunction, type ExecutionModule, listOf, query, text } from "../../execution/index.ts";
import { which } from "../../host/system/index.ts";
import { dict, type Value } from "../../python/index.ts";
import { renderIfAsked } from "../common/templates.ts";
import { argvOf, assertPermitted, execute, type Outcome, outcomeDict } from "./execute.ts";
import { type CommandOptions, commandLine, commandParams } from "./options.ts";
import { defineExecCode, defineScript } from "./scripts.ts";

type Defaults = Partial<Pick<CommandOptions, "python_shell" | "redirect_stderr" | "bg">>;

function defineCommand(doc: string, defaults: Defaults, pick: (outcome: Outcome) => Value) {
  return defineFunction({
    doc,
    mode: "supervised",
    params: { cmd: commandLine, ...commandParams },
    async run({ cmd, ...given }, context) {
      const render = (source: string) => renderIfAsked(source, "command", given, context);
      const line = Array.isArray(cmd) ? await Promise.all(cmd.map(render)) : await render(cmd);
      const options: CommandOptions = {
        ...given,
        cwd: given.cwd && (await render(given.cwd)),
        python_shell: given.python_shell ?? defaults.python_shell,
        redirect_stderr: given.redirect_stderr ?? defaults.redirect_stderr,
        bg: given.bg || defaults.bg === true,
      };
      await assertPermitted([line].flat().join(" "), context);
      // Named as it was written, since the rendered command may hold pillar values.
      return pick(await execute(argvOf(line, options, context), [cmd].flat().join(" "), options, context));
    },
  });
}

const run = defineCommand(
  "Runs a command through a shell, and returns its output and errors as one text.",
  { python_shell: true, redirect_stderr: true },
  ({ stdout }) => stdout,
);

export const functions: ExecutionModule = {
  run,
  shell: run,
  run_all: defineCommand("Runs a command, and returns its pid, retcode, stdout and stderr.", {}, outcomeDict),
  run_stdout: defineCommand("Runs a command, and returns its standard output.", {}, ({ stdout }) => stdout),
  run_stderr: defineCommand("Runs a command, and returns its standard error.", {}, ({ stderr }) => stderr),
  retcode: defineCommand(
    "Runs a command, and returns its exit code.",
    { redirect_stderr: true },
    ({ retcode }) => retcode,
  ),
  run_bg: defineCommand(
    "Starts a command that outlives the job, and returns its pid.",
    { bg: true },
    ({ pid }) => dict({ pid }),
  ),
  script: defineScript(
    "Runs a script, and returns its pid, retcode, stdout and stderr.",
    (outcome) => outcome,
  ),
  script_retcode: defineScript(
    "Runs a script, and returns its exit code.",
    (outcome) => outcome.get("retcode") ?? null,
  ),
  exec_code: defineExecCode(
    "Runs code, and returns its standard output.",
    (outcome) => outcome.get("stdout") ?? "",
  ),
  exec_code_all: defineExecCode(
    "Runs code, and returns its pid, retcode, stdout and stderr.",
    (outcome) => outcome,
  ),
  which: query(
    "Returns the path of a program, or None.",
    { cmd: commandLine },
    ({ cmd }) => which(String(cmd)) ?? null,
  ),
  which_bin: query(
    "Returns the path of the first of these programs that exists, or None.",
    { cmds: listOf(text) },
    ({ cmds }) => cmds.map((name) => which(name)).find(Boolean) ?? null,
  ),
  has_exec: query(
    "Returns whether a program exists.",
    { cmd: commandLine },
    ({ cmd }) => which(String(cmd)) !== undefined,
  ),
};
