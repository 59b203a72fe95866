import { parseArguments } from "../../libs/arguments/index.ts";
import { JobAbort } from "../../libs/host/system/index.ts";
import type { Call } from "../../libs/protocol/index.ts";
import { dict } from "../../libs/python/index.ts";
import { callOnThisHost } from "../../services/minion/index.ts";
import { BRINE_CALL, type CallChoices } from "../call/command-line.ts";
import { configFor } from "../call/config.ts";
import { UsageError } from "../errors.ts";
import { EXIT, failureCode } from "../exit.ts";
import { readInvocation, unparsedNames } from "../invocation.ts";
import { printDocs } from "../job/docs.ts";
import { ownOutputter } from "../job/returns.ts";
import { atMostOne, checkSeconds } from "../option-checks.ts";
import { helpText } from "../parser.ts";
import { Printer } from "../terminal/printer.ts";
import { Terminal } from "../terminal/terminal.ts";

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await readInvocation(BRINE_CALL, argv);
  const linkFolder = options["link-salt-names"];
  if (linkFolder !== undefined) return (await import("../shell/salt-names.ts")).linkSaltNames(linkFolder);
  atMostOne(options, ["grains", "doc"]);
  checkSeconds(options, "timeout", "allowed");
  if (options.grains && words.length > 0)
    throw new UsageError("--grains takes no function. Try grains.item NAME.");
  const [fun, ...rest] = options.grains ? ["grains.items"] : options.doc ? ["sys.doc", ...words] : words;
  if (!fun) {
    process[options.out === "json" ? "stderr" : "stdout"].write(`${await helpText(BRINE_CALL)}\n`);
    return EXIT.noFunction;
  }
  const terminal = new Terminal(options["log-level"]);
  try {
    return await run(
      { fun, ...parseArguments(rest, { noParse: unparsedNames(options) }) },
      options,
      terminal,
    );
  } finally {
    terminal.close();
  }
}

async function run(call: Call, options: CallChoices, terminal: Terminal): Promise<number> {
  const config = configFor(options);
  const printer = new Printer(terminal, options, config.opts);
  const { signal, exitCode } = abortOnSignals(terminal);
  const { value, retcode, success, outputter, unknownFunction } = await callOnThisHost({
    config,
    local: options.local || options.doc,
    isRecorded: !options["no-return-event"],
    call,
    log: { debug: (text) => terminal.debug(text), warn: (text) => terminal.warn(text) },
    signal,
  });
  if (unknownFunction) {
    terminal.tell(`${value} brine-call -d lists the functions.`);
    return EXIT.unknownFunction;
  }
  if (options.doc && printer.chosen === undefined) printDocs(printer, [{ minion: "local", value }]);
  else if (options.metadata) {
    const { fun, args: fun_args } = call;
    printer.print(dict({ local: dict({ fun, fun_args, id: config.id, retcode, return: value, success }) }));
  } else printer.print(dict({ local: value }), ownOutputter(outputter), retcode);
  if (signal.aborted) return exitCode();
  if (success && retcode === 0) return EXIT.ok;
  return options["retcode-passthrough"] ? failureCode(retcode) : EXIT.failed;
}

/** The first signal asks the function's commands to end. The second ends this process. */
function abortOnSignals(terminal: Terminal): { signal: AbortSignal; exitCode(): number } {
  const stopping = new AbortController();
  let exitCode: number = EXIT.interrupted;
  const stop = (name: NodeJS.Signals): void => {
    if (stopping.signal.aborted) process.exit(exitCode);
    if (name !== "SIGINT") exitCode = EXIT.terminated;
    terminal.warn("Stopping.");
    stopping.abort(new JobAbort(name === "SIGTERM" ? name : "SIGINT", `The call was ended by ${name}.`));
  };
  // The commands have a process group of their own, so no signal from the terminal reaches them.
  process.on("SIGINT", stop).on("SIGTERM", stop).on("SIGHUP", stop);
  return { signal: stopping.signal, exitCode: () => exitCode };
}
