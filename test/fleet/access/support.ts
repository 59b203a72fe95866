import { formatCredential, NKey } from "../../../libs/bus/index.ts";
import { BrineClient } from "../../../libs/client/index.ts";
import { issueOperator, runOnMaster } from "../../../libs/protocol/index.ts";
import { fromPlain, toPlain } from "../../../libs/python/index.ts";

export const API_CREDENTIAL = "pki/master/api.creds";

/** The clients of one sandbox, to be closed together. */
export class Clients {
  readonly #sandbox;
  readonly #open = [];
  readonly api: BrineClient;

  constructor(sandbox) {
    this.#sandbox = sandbox;
    this.api = this.with(API_CREDENTIAL);
  }

  with(file): BrineClient {
    const client = new BrineClient({
      configDir: this.#sandbox.dir,
      credentialFile: this.#sandbox.path(file),
    });
    this.#open.push(client);
    return client;
  }

  /** Writes NAME.creds, and gives the options that make a command use it. */
  async issue(name, role = "restricted"): Promise<string[]> {
    const key = NKey.generate("user");
    const { jwt } = await this.#sandbox.client.ask(issueOperator, { name, role, publicKey: key.publicKey });
    this.#sandbox.write(`${name}.creds`, formatCredential({ jwt, key }));
    return ["--credential", this.#sandbox.path(`${name}.creds`)];
  }

  async logIn(username, password = "pw"): Promise<BrineClient> {
    return this.api.as((await this.api.logIn({ eauth: "file", username, password })).token);
  }

  async close(): Promise<void> {
    await Promise.all(this.#open.map((client) => client.close()));
  }
}

/** The code with which the work is refused, or `done`. */
export const codeOf = (work) =>
  work.then(
    () => "done",
    (error) => error.code ?? Promise.reject(error),
  );

export async function runOn(client, fun, kwargs = {}, args = []) {
  const call = { fun, args: fromPlain(args), kwargs: fromPlain(kwargs) };
  return toPlain((await client.ask(runOnMaster("read"), call, 60_000)).value);
}

export function publish(client, target, fun, ...args) {
  return client.publish({ target, calls: [{ fun, args }], timeoutSeconds: 60 });
}

/** Runs a job to its end, and gives its jid and what each minion returned. */
export async function runJob(client, target, fun, ...args) {
  const { job } = await publish(client, target, fun, ...args);
  const returns = {};
  await client.follow(job, {
    onUpdates(updates) {
      for (const { minion, result } of updates) if (result) returns[minion] = toPlain(result.value);
    },
  });
  return { jid: job.jid, returns };
}
