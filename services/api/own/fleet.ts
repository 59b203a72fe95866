import * as v from "valibot";
import { type Dict, dict, isDict, type Value } from "../../../libs/python/index.ts";
import { about, grainsSchema, keyChangeSchema, keyListSchema } from "../../../libs/replies/index.ts";
import type { KeyAction } from "../../../libs/runners/keys/change.ts";
import { isFingerprint, SECTIONS, STATES } from "../../../libs/runners/keys/listing.ts";
import { MASTER_KEY } from "../../../libs/runners/keys/runners.ts";
import { askMasterToRun } from "../../../libs/runners/on-master.ts";
import { byMinion } from "../../../libs/runners/targets.ts";
import { HttpError } from "../http/errors.ts";
import type { Exchange } from "../http/route.ts";
import { operation } from "./operation.ts";
import { MINION_PATH, TARGET } from "./shapes.ts";

/** Minions and their keys. Each route is one runner, so a rule means here what it means for `brine-run`. */

export async function run(
  { client, warn }: Exchange,
  fun: string,
  named: Record<string, Value | undefined>,
): Promise<Dict> {
  const { value, warnings = [] } = await askMasterToRun(
    client,
    "read",
    { fun, args: [], kwargs: dict(named) },
    undefined,
  );
  for (const warning of warnings) warn(warning);
  return isDict(value) ? value : dict();
}

function textsIn(result: Dict, section: string): [string, string][] {
  const texts = result.get(section) ?? null;
  return isDict(texts) ? Array.from(texts, ([name, text]) => [String(name), String(text)]) : [];
}

const minions = operation(
  {
    name: "GET /v1/minions",
    id: "listMinions",
    summary: "Accepted minions, from presence and with no ping. It takes a rule for manage.status.",
    query: { target: v.optional(v.string()), target_type: TARGET.target_type },
    reply: v.object({
      minions: v.array(
        v.object({
          minion: v.string(),
          connected: v.boolean(),
          evidence: about("Since when, and why.", v.string()),
        }),
      ),
    }),
  },
  async ({ query }, exchange) => {
    const status = await run(exchange, "manage.status", {
      tgt: query.target,
      tgt_type: query.target_type,
      evidence: true,
    });
    const listed = ["up", "down"].flatMap((side) =>
      textsIn(status, side).map(([minion, evidence]) => ({ minion, connected: side === "up", evidence })),
    );
    return { minions: listed.sort(byMinion) };
  },
);

const grains = operation(
  {
    name: "GET /v1/minions/:minion/grains",
    id: "getGrains",
    summary: "The grains that a minion last reported. It takes a rule for cache.grains.",
    path: MINION_PATH,
    reply: grainsSchema,
  },
  async ({ path: { minion } }, exchange) => {
    const found = await run(exchange, "cache.grains", { tgt: minion, tgt_type: "list" });
    if (!found.has(minion)) throw new HttpError(404, "No accepted minion has that id.");
    return { grains: found.get(minion) };
  },
);

const keys = operation(
  {
    name: "GET /v1/keys",
    id: "listKeys",
    summary: "Every minion's key. It takes a rule for key.finger.",
    reply: keyListSchema,
  },
  async (_, exchange) => {
    const found = await run(exchange, "key.finger", { match: "*" });
    const listed = STATES.flatMap((state) =>
      textsIn(found, SECTIONS[state]).flatMap(([minion, line]) =>
        line.split(" ").map((fingerprint) => ({ minion, state, fingerprint })),
      ),
    );
    return {
      keys: listed.sort(byMinion),
      master_fingerprint: new Map(textsIn(found, "local")).get(MASTER_KEY) ?? "",
    };
  },
);

/** A host chooses its own id, which must be read neither as a glob nor as another key's fingerprint. */
function globFor(id: string): string {
  return id.replace(isFingerprint(id) ? /^./ : /[*?[]/g, "[$&]");
}

function keyChange(action: KeyAction, summary: string, included: Record<string, boolean>) {
  return operation(
    {
      name: `POST /v1/keys/:minion/${action}`,
      id: `${action}Key`,
      summary: `${summary} It takes a rule for key.${action}.`,
      path: MINION_PATH,
      body: {
        fingerprint: v.optional(
          about("Changes only this key, or fails. A denied key is accepted or rejected only so.", v.string()),
        ),
      },
      reply: keyChangeSchema,
    },
    async ({ path: { minion }, body: { fingerprint } }, exchange) => {
      const denied = action !== "delete" && { include_denied: fingerprint !== undefined };
      const after = await run(exchange, `key.${action}`, {
        match: globFor(minion),
        fingerprint,
        ...included,
        ...denied,
      });
      const states = STATES.filter((state) => after.has(SECTIONS[state]));
      if (states.length === 0 && action !== "delete") throw new HttpError(404, "No key has that id.");
      return { states };
    },
  );
}

export const FLEET_OPERATIONS = [
  minions,
  grains,
  keys,
  keyChange("accept", "Accepts a minion's key, even a rejected one.", { include_rejected: true }),
  keyChange("reject", "Rejects a minion's key, even an accepted one.", { include_accepted: true }),
  keyChange("delete", "Deletes a minion's keys, if it has any.", {}),
];
