import { Turns } from "../../../libs/async/index.ts";
import { isUserKey, type Route, route } from "../../../libs/bus/index.ts";
import {
  authorshipOf,
  issueOperator,
  listOperators,
  type OperatorRecord,
  type Principal,
  RequestError,
  revokeOperator,
  subjectOf,
} from "../../../libs/protocol/index.ts";
import { reportFailure, type Term } from "../term.ts";
import { type Accounts, withRevocation } from "./accounts.ts";
import { credentialsRetired } from "./retirement.ts";

export function operatorRoutes(term: Term, accounts: Accounts): Route[] {
  const turns = new Turns();

  /** The log's records, over the one that set-up made. */
  async function operators(): Promise<Map<string, OperatorRecord>> {
    await term.followed.catchUpOnFacts();
    const { name, publicKey } = term.authority.seeds.firstAdmin;
    const first: OperatorRecord = {
      type: "operator",
      state: "issued",
      role: "admin",
      publicKey,
      revocations: [],
      by: "init",
    };
    return new Map([[name, first], ...term.state.operators]);
  }

  function change(
    name: string,
    caller: Principal,
    update: (before: OperatorRecord | undefined) => Pick<OperatorRecord, "state" | "role" | "publicKey">,
  ): Promise<void> {
    return turns.take("", async () => {
      if (name === caller.name) {
        throw new RequestError(
          "refused",
          "You can't revoke or replace your own credential. Issue another admin's, and use that one.",
        );
      }
      const before = (await operators()).get(name);
      const revocations =
        before?.state === "issued"
          ? withRevocation(before.revocations, before.publicKey, term.clock)
          : (before?.revocations ?? []);
      const after = update(before);
      await term.writer.replaceFact(subjectOf("operator", name), {
        type: "operator",
        ...after,
        revocations,
        retired: credentialsRetired(before, after),
        generation: term.authority.generation,
        ...authorshipOf(caller),
      });
      await accounts.push().catch((error: unknown) => {
        reportFailure(term, "Updating the brokers' accounts", error);
        throw new RequestError(
          "unavailable",
          "The change is recorded, but the broker hasn't confirmed it. The master keeps trying.",
        );
      });
    });
  }

  return [
    route(listOperators, async () =>
      Array.from(await operators(), ([name, { role, state }]) => ({ name, role, state })),
    ),
    route(issueOperator, async ({ name, role, publicKey }, caller) => {
      if (!isUserKey(publicKey))
        throw new RequestError("bad_request", "The public key is not a NATS user key.");
      await change(name, caller, () => ({ state: "issued", role, publicKey }));
      return { jwt: await term.authority.operatorUserJwt(name, role, publicKey) };
    }),
    route(revokeOperator, async ({ name }, caller) => {
      await change(name, caller, (before) => {
        if (!before) throw new RequestError("refused", `No operator is named "${name}".`);
        return { state: "revoked", role: before.role, publicKey: before.publicKey };
      });
      return {};
    }),
  ];
}
