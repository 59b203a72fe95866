import { ExecutionError } from "../../execution/index.ts";
import { which } from "../../host/system/index.ts";
import { shellQuote } from "../../python/index.ts";

/**
 * The command with a terminal as its output, from util-linux's `script`. Standard error, and any given input, go round
 * the terminal, which would mix the one into the output and echo the other.
 */
export function inTerminal(argv: readonly string[], hasInput: boolean): string[] {
  const script = which("script");
  if (!script)
    throw new ExecutionError("use_vt needs the program 'script'. Install util-linux, or drop the option.");
  const command = `${argv.map(shellQuote).join(" ")} 2>&3 3>&- ${hasInput ? "<&4" : ""} 4<&-`;
  const inner = `${which("stty") ?? "stty"} -onlcr; SHELL=$BRINE_SHELL; unset BRINE_SHELL; exec ${command}`;
  const outer = 'BRINE_SHELL=$SHELL SHELL=/bin/sh exec "$0" -qefc "$1" /dev/null 3>&2 4<&0 </dev/null';
  return ["/bin/sh", "-c", outer, script, inner];
}
