import { dict } from "../../libs/python/index.ts";
import { DONE, type KeyAction } from "../../libs/runners/keys/change.ts";
import { idsByState, type Key } from "../../libs/runners/keys/listing.ts";
import { accept, reject, remove } from "../../libs/runners/keys/runners.ts";
import { EXIT } from "../exit.ts";
import type { Operator } from "../operator.ts";
import { runAsOperator } from "../run-as-operator.ts";
import type { KeyOptions } from "./command-line.ts";
import { confirm } from "./confirm.ts";

function runnerFor(action: KeyAction, options: KeyOptions) {
  const { fingerprint, "include-all": all, "include-denied": include_denied } = options;
  if (action === "delete") return { runner: remove, kwargs: dict({ fingerprint }) };
  const opposite = action === "accept" ? "rejected" : "accepted";
  return {
    runner: action === "accept" ? accept : reject,
    kwargs: dict({
      fingerprint,
      include_denied,
      [`include_${opposite}`]: all || options[`include-${opposite}`],
    }),
  };
}

async function announceAndAsk(
  operator: Operator,
  keys: readonly Key[],
  action: KeyAction,
  { quiet, yes }: KeyOptions,
): Promise<boolean> {
  const { printer } = operator;
  if (!quiet || !yes) {
    printer.remark(`The following keys are going to be ${DONE[action]}:`);
    if (printer.isJson || quiet)
      printer.remark(keys.map(({ minion, state }) => `${minion} (${state})`).join("\n"));
    else printer.print(idsByState(keys), "key");
  }
  return yes || confirm(operator, action !== "delete");
}

export async function change(
  operator: Operator,
  action: KeyAction,
  match: string,
  options: KeyOptions,
): Promise<number> {
  const { printer, terminal } = operator;
  const say = (text: string): void => (options.quiet ? undefined : printer.remark(text));
  const { runner, kwargs } = runnerFor(action, options);
  const { eligible, chosen, changed, warnings, failed } = await runAsOperator(
    operator,
    runner,
    { args: [match], kwargs },
    {
      confirm: (keys) => announceAndAsk(operator, keys, action, options),
      spell: (parameter) => `--${parameter.replace("_", "-")}`,
    },
  );
  if (chosen.length === 0) {
    const states = action === "delete" ? "" : `${eligible.join(", ").replace(/, (?=\w+$)/, " or ")} `;
    say(`The key glob '${match}' does not match any ${states}keys.`);
  }
  for (const minion of new Set(changed.map((key) => key.minion)))
    say(`Key for minion ${minion} ${DONE[action]}.`);
  if (printer.isJson) printer.print(idsByState(changed));
  for (const warning of warnings) terminal.tell(warning);
  return failed ? EXIT.failed : EXIT.ok;
}
