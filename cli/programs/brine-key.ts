import { statesNamed } from "../../libs/runners/keys/listing.ts";
import { finger, list, MASTER_KEY, print } from "../../libs/runners/keys/runners.ts";
import { UsageError } from "../errors.ts";
import { EXIT } from "../exit.ts";
import { readInvocation } from "../invocation.ts";
import { change } from "../key/change.ts";
import { ACTIONS, BRINE_KEY, type KeyOptions } from "../key/command-line.ts";
import { issueJoin, printJoinFiles, revokeJoin } from "../key/join-files.ts";
import { issue, printOperators, revoke } from "../key/operators.ts";
import { printNewToken, printTokens, voidTokens } from "../key/tokens.ts";
import { asOperator, type Operator } from "../operator.ts";
import { atMostOne, requireFor } from "../option-checks.ts";
import { runAsOperator } from "../run-as-operator.ts";

type Action = keyof typeof ACTIONS;

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await readInvocation(BRINE_KEY, argv);
  if (words.length > 0)
    throw new UsageError(`"${words[0]}" follows no option. Part several ids with commas, and quote globs.`);
  const action = atMostOne(options, Object.keys(ACTIONS) as Action[]) ?? "list-all";
  requireFor(options, ["role", "credential-file"], ["issue-operator"]);
  requireFor(options, ["issue-operator"], ["credential-file"]);
  requireFor(options, ["expires"], ["issue-token", "issue-join-file"]);
  requireFor(options, ["eauth"], ["issue-token"]);
  requireFor(options, ["join-file"], ["issue-join-file"]);
  requireFor(options, ["issue-join-file"], ["join-file"]);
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
  if (action === "list-tokens") return printTokens(operator);
  if (action === "issue-token") return printNewToken(operator, match, options);
  if (action === "revoke-token") return voidTokens(operator, match, options);
  if (action === "list-join-files") return printJoinFiles(operator);
  if (action === "issue-join-file") return issueJoin(operator, match, options);
  if (action === "revoke-join-file") return revokeJoin(operator, match, options);
  const verb = action.replace(/-all$/, "");
  if (verb === "accept" || verb === "reject" || verb === "delete")
    return change(operator, verb, match, options);
  const state = options.list ?? "all";
  if (!statesNamed(state))
    throw new UsageError(`--list takes accepted, unaccepted, rejected, denied or all, not "${state}".`);
  const runner = verb === "list" ? list : verb === "print" ? print : finger;
  const { value, outputter } = await runAsOperator(operator, runner, {
    args: [verb === "list" ? state : match],
  });
  if (action !== "finger-all" && options.finger !== MASTER_KEY) value.delete("local");
  if (value.size === 0) operator.terminal.warn(`The key glob '${match}' does not match any keys.`);
  operator.printer.print(value, outputter);
  return EXIT.ok;
}
