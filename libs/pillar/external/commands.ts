import { ExecutionError, invoker, text } from "../../execution/index.ts";
import { JsonError, parseJson, shellQuote, type Value } from "../../python/index.ts";
import { SHORT_LIMIT_SECONDS } from "../../site/index.ts";
import { loadYaml, YamlError } from "../../yaml/index.ts";
import type { MinionRenderer } from "../renderer.ts";
import type { Source } from "./source.ts";

/** No error quotes the command or its output, since either may hold a secret. */
function commandSource(format: string, parse: (output: string) => Value): Source {
  return invoker(
    { params: { command: text } },
    async ({ command }, { facts: { id }, site }: MinionRenderer) => {
      // Whether the command has put %s in quotes is unknown, so no quoting would be safe.
      if (command.includes("%s") && shellQuote(id) !== id)
        throw new ExecutionError(
          "the minion's id holds characters that a shell acts on, so it can't stand for %s",
        );
      const argv = ["/bin/sh", "-c", command.replaceAll("%s", id)];
      const { retcode, stdout, timedOut } = await site.context.run({
        argv,
        timeoutSeconds: SHORT_LIMIT_SECONDS,
      });
      if (timedOut) throw new ExecutionError(`its command was stopped after ${SHORT_LIMIT_SECONDS} s`);
      if (retcode !== 0)
        throw new ExecutionError(`its command ended with exit code ${retcode}. Run it by hand to see why`);
      try {
        return [{ data: parse(stdout) }];
      } catch (error) {
        if (!(error instanceof YamlError || error instanceof JsonError)) throw error;
        throw new ExecutionError(`its command's output is no ${format}: line ${error.line}: ${error.reason}`);
      }
    },
  );
}

export const cmdYaml = commandSource("YAML", loadYaml);
export const cmdJson = commandSource("JSON", parseJson);
