import { ExecutionError } from "../../libs/execution/index.ts";
import { createContext, Interpreter, SHORT_LIMIT_SECONDS, serverHost } from "../../libs/site/index.ts";
import { runCheckWorker } from "../../libs/states/index.ts";
import { EXIT } from "../exit.ts";

const refuse = () => Promise.reject(new ExecutionError("A check doesn't change the mine."));

/** The master's child, which renders highstates for `brine-run state.check`. It ends when the master does. */
export async function main(): Promise<number> {
  const job = { jid: "", signal: new AbortController().signal };
  const options = { interpreter: new Interpreter(), limitSeconds: SHORT_LIMIT_SECONDS, evaluates: false };
  await runCheckWorker((facts, files, get) =>
    createContext(serverHost(facts, { files, mine: { get, store: refuse, remove: refuse } }), job, options),
  );
  return EXIT.ok;
}
