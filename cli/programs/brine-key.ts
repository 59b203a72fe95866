import { listKeys } from "../../libs/protocol/index.ts";
import { dict } from "../../libs/python/index.ts";
import { UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import { readInvocation } from "../invocation.ts";
import { changeMatching } from "../key/change.ts";
import { ACTIONS, BRINE_KEY, type KeyOptions } from "../key/command-line.ts";
import { detailsByState, idMatches, idsByState, statesNamed } from "../key/listing.ts";
import { issue, printOperators, revoke } from "../key/operators.ts";
import { asOperator, type Operator } from "../operator.ts";
import { atMostOne, requireFor } from "../option-checks.ts";

type Action = keyof typeof ACTIONS;

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await readInvocation(BRINE_KEY, argv);
  if (words.length > 0)
    throw new UsageError(`"${words[0]}" follows no option. Part several ids with commas, and quote globs.`);
  const action = atMostOne(options, Object.keys(ACTIONS) as Action[]) ?? "list-all";
  requireFor(options, ["role", "credential-file"], ["issue-operator"]);
  requireFor(options, ["issue-operator"], ["credential-file"]);
  requireFor(options, ["fingerprint"], ["accept", "reject", "delete"]);
  return asOperator(options.quiet ? { ...options, out: "quiet" } : options, (operator) =>
    act(operator, action, options),
  );
}

async function act(operator: Operator, action: Action, options: KeyOptions): Promise<number> {
  const given = options[action];
  const match = typeof given === "string" ? given : "*";
  if (action === "list-operators") return printOperators(operator);
  if (action === "issue-operator") return issue(operator, match, options);
  if (action === "revoke-operator") return revoke(operator, match, options);
  const states = statesNamed(options.list ?? "all");
  const { keys, masterFingerprint } = await operator.client.ask(listKeys, {});
  const verb = action.replace(/-all$/, "");
  if (verb === "accept" || verb === "reject" || verb === "delete")
    return changeMatching(operator, keys, { action: verb, match, options });
  if (verb === "list") {
    operator.printer.print(idsByState(keys, states), "key");
    return EXIT.ok;
  }
  const matching = keys.filter(({ minion }) => idMatches(match, minion));
  const details = detailsByState(matching, verb === "print" ? "publicKey" : "fingerprint");
  if (action === "finger-all" || options.finger === "master.pub")
    details.set("local", dict({ "master.pub": masterFingerprint }));
  if (details.size === 0) operator.terminal.warn(`The key glob '${match}' does not match any keys.`);
  operator.printer.print(details, "key");
  return EXIT.ok;
}
