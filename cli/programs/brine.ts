import { resolveTarget, type TargetRequest } from "../../libs/protocol/index.ts";
import { EXIT } from "../exit.ts";
import { readInvocation } from "../invocation.ts";
import { BRINE, type BrineOptions } from "../job/command-line.ts";
import { batchOf, callsOf, checkOptions, targetOf } from "../job/request.ts";
import { JobWatch } from "../job/watch.ts";
import { asOperator, type Operator } from "../operator.ts";
import { helpText } from "../parser.ts";

export async function main(argv: string[]): Promise<number> {
  const { options, words } = await readInvocation(BRINE, argv);
  if (options.completion)
    return (await import("../shell/scripts.ts")).printCompletionScript(options.completion);
  const linkFolder = options["link-salt-names"];
  if (linkFolder !== undefined) return (await import("../shell/salt-names.ts")).linkSaltNames(linkFolder);
  checkOptions(options);
  const [targetText, functions, ...rest] = options.doc ? asDocRequest(words) : words;
  const onlyAsks = options["preview-target"] || options["explain-target"];
  if (targetText === undefined || (!functions && !onlyAsks)) {
    process[options.out === "json" ? "stderr" : "stdout"].write(`${await helpText(BRINE)}\n`);
    process.stderr.write(
      `brine: Name a target${onlyAsks ? "" : " and a function, as in: brine '*' test.ping"}\n`,
    );
    return EXIT.noFunction;
  }
  const target = targetOf(options, targetText);
  return asOperator(options, async (operator) => {
    if (onlyAsks) {
      const { explainTarget, previewTarget } = await import("../job/explain-target.ts");
      return (options["preview-target"] ? previewTarget : explainTarget)(operator, target);
    }
    const request = {
      target,
      calls: callsOf(options, functions ?? "", rest),
      // As in Salt, `-t 0` means the default.
      timeoutSeconds: options.timeout || undefined,
      queueSeconds: options["queue-for"] || undefined,
      jobTimeoutSeconds: options["job-timeout"],
      subset: options.subset,
      batch: batchOf(options, options.batch ?? (await safeBatchSize(operator, options, target))),
      stream: options.stream || undefined,
    };
    return new JobWatch(operator, options).publish(request, { waits: !options.async });
  });
}

/** As in Salt, `-d` takes a target first, and the word `sys.doc` after it is optional. */
function asDocRequest([target = "*", ...names]: readonly string[]): string[] {
  return [target, "sys.doc", ...names.slice(names[0] === "sys.doc" ? 1 : 0)];
}

async function safeBatchSize(
  operator: Operator,
  options: BrineOptions,
  target: TargetRequest,
): Promise<string | undefined> {
  const limit = options["batch-safe-limit"] ?? 0;
  if (limit <= 1) return undefined;
  const { matched } = await operator.client.ask(resolveTarget, { target, omitsGroups: true }, 60_000);
  if (Math.min(matched.length, options.subset ?? matched.length) < limit) return undefined;
  operator.printer.remark("\nNOTICE: Too many minions targeted, switching to batch execution.");
  return options["batch-safe-size"] ?? "8";
}
