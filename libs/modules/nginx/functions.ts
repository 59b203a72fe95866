import {
  action,
  type ExecutionContext,
  ExecutionError,
  type ExecutionModule,
  oneOf,
  query,
  withDefault,
} from "../../execution/index.ts";
import { matching } from "../../host/files/index.ts";
import { controlReport, findProgram, hideLogins, runProgram } from "../../host/programs/index.ts";
import { httpExchange } from "../../host/sources/http.ts";
import { outputLines } from "../../host/system/index.ts";
import { dict } from "../../python/index.ts";

const nginx = () => findProgram(["nginx"], "nginx");
const COUNTERS = ["active connections", "accepted", "handled", "requests", "reading", "writing", "waiting"];
const ARGUMENTS = "configure arguments:";

async function ask(context: ExecutionContext, option: string): Promise<string[]> {
  return outputLines((await runProgram(context, { argv: [nginx(), option], mergeStderr: true })).stdout);
}

export const functions: ExecutionModule = {
  version: query(
    "Returns nginx's version.",
    {},
    async (_, context) => (await ask(context, "-v"))[0]?.split("/").at(-1) ?? "",
  ),
  build_info: query("Returns how nginx was built.", {}, async (_, context) => {
    const lines = await ask(context, "-V");
    const given = lines.find((line) => line.startsWith(ARGUMENTS));
    const words = given?.slice(ARGUMENTS.length).match(/(?:'[^']*'|\S)+/g) ?? [];
    return dict({ info: lines.filter((line) => line !== given), "build arguments": [...words] });
  }),
  configtest: action(
    "Has nginx test its configuration. The job fails if that is faulty.",
    {},
    async (_, context) => {
      const { retcode, stderr } = await context.run({ argv: [nginx(), "-t"] });
      if (retcode === 0) return dict({ comment: "Syntax OK", stdout: stderr.trimEnd(), result: true });
      return dict({ comment: "Syntax Error", stderr: stderr.trimEnd(), result: false });
    },
  ),
  signal: action(
    "Starts nginx, or tells it to reload, reopen its logs, stop or quit.",
    { signal: oneOf("start", "reopen", "stop", "quit", "reload") },
    ({ signal }, context) => controlReport(context, signal === "start" ? [nginx()] : [nginx(), "-s", signal]),
  ),
  status: action(
    "Returns the counters of a stub_status page.",
    { url: withDefault(matching("an http or https URL", /^https?:\/\/\S+$/), "http://127.0.0.1/status") },
    async ({ url }, { signal }) => {
      const read = async () => httpExchange(new URL(url), { signal, idleSeconds: 30, verifySsl: true });
      const { bytes: body } = await read().catch((error: Error) => {
        throw new ExecutionError(`Can't read ${hideLogins(url)}: ${error.message}`);
      });
      const counts = /^Active connections/.test(String(body)) ? String(body).match(/\d+/g) : undefined;
      if (counts?.length !== COUNTERS.length)
        throw new ExecutionError(`${hideLogins(url)} is no stub_status page.`);
      return new Map(COUNTERS.map((name, at) => [name, Number(counts[at])]));
    },
  ),
};
