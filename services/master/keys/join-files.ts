import * as v from "valibot";
import { JOIN_TAGS } from "../../../libs/authority/index.ts";
import { isUserKey, type Message, type Route, route } from "../../../libs/bus/index.ts";
import {
  authorshipOf,
  evidenceTime,
  INIT_JOIN_FILE,
  issueJoinFile,
  type JoinRecord,
  listJoinFiles,
  type ReplyOf,
  RequestError,
  revokeJoinFile,
  subjectOf,
} from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";
import type { Accounts } from "./accounts.ts";

/**
 * The master judges join files, and the broker lets them all in. So a refusal can give its reason, and a minion
 * whose file has expired can still ask for its credential.
 */

const REQUESTER_HEADER = "Nats-Request-Info";
const requesterSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ user: v.optional(v.string()), tags: v.optional(v.array(v.string()), []) }),
);

function stateOf(
  record: JoinRecord,
  { authority, clock }: Term,
): ReplyOf<typeof listJoinFiles>[number]["state"] {
  if (record.state === "revoked") return "revoked";
  if (!authority.honours(record.generation)) return "retired";
  return (record.expiresAt ?? Number.POSITIVE_INFINITY) <= clock.wall() ? "expired" : "valid";
}

function problemOf(term: Term, { headers }: Message): string | undefined {
  const { joinFiles } = term.state;
  // The broker replaces the first of these that a client sends, so any further one is forged.
  const [said = "{}", ...forged] = headers?.values(REQUESTER_HEADER) ?? [];
  const requester = v.safeParse(requesterSchema, said);
  if (!requester.success || forged.length > 0) return "can't be identified";
  const { user, tags } = requester.output;
  const record = Array.from(joinFiles.values()).find(
    ({ publicKey }) => user !== undefined && publicKey === user,
  );
  if (record?.state === "revoked") return `was revoked at ${evidenceTime(record.at)}`;
  if (record)
    return stateOf(record, term) === "expired"
      ? `expired at ${evidenceTime(record.expiresAt ?? 0)}`
      : undefined;
  if (tags.includes(JOIN_TAGS.listed))
    return "has been replaced, or is newer than the backup that was restored";
  const revokedAt = joinFiles.get(INIT_JOIN_FILE)?.at;
  const written = tags.find((tag) => tag.startsWith(JOIN_TAGS.writtenAt))?.slice(JOIN_TAGS.writtenAt.length);
  return revokedAt === undefined || Number(written) > revokedAt
    ? undefined
    : `was revoked at ${evidenceTime(revokedAt)}`;
}

/** Why the join file with which this request was made is good for no new key, if so. */
export function joinFileRefusal(term: Term, request: Message): string | undefined {
  const problem = problemOf(term, request);
  const remedy =
    "Get another with brine-key --issue-join-file on the master, and run brine-minion join with it.";
  return problem && `This join file ${problem}. ${remedy}`;
}

export function joinFileRoutes(term: Term, accounts: Accounts): Route[] {
  const { state, followed, writer, authority, bus, clock } = term;
  async function record(name: string, fields: Omit<JoinRecord, "type" | "at">): Promise<void> {
    await writer.write(subjectOf("join", name), { ...fields, type: "join", at: clock.wall() });
    await accounts.push();
  }
  return [
    route(listJoinFiles, async () => {
      await followed.catchUpOnFacts();
      const listed = Array.from(state.joinFiles, ([name, each]) => ({
        name,
        state: stateOf(each, term),
        expiresAt: each.expiresAt,
      }));
      return state.joinFiles.has(INIT_JOIN_FILE)
        ? listed
        : [{ name: INIT_JOIN_FILE, state: "valid" as const }, ...listed];
    }),
    route(issueJoinFile, async ({ name, publicKey, lifeSeconds }, caller) => {
      if (!isUserKey(publicKey))
        throw new RequestError("bad_request", "The public key is not a NATS user key.");
      if (name === INIT_JOIN_FILE)
        throw new RequestError(
          "bad_request",
          `"${name}" names the file that brine-master init writes. Choose another name.`,
        );
      const expiresAt = lifeSeconds === undefined ? undefined : clock.wall() + lifeSeconds * 1000;
      await record(name, {
        state: "issued",
        publicKey,
        generation: authority.generation,
        expiresAt,
        ...authorshipOf(caller),
      });
      const masterKey = authority.exchangeKey.publicKey.toString("base64");
      return { ...bus, masterKey, expiresAt, jwt: await authority.listedEnrolmentJwt(publicKey) };
    }),
    route(revokeJoinFile, async ({ name }, caller) => {
      await followed.catchUpOnFacts();
      const before = state.joinFiles.get(name);
      if (!before && name !== INIT_JOIN_FILE)
        throw new RequestError(
          "refused",
          `No join file is named "${name}". See brine-key --list-join-files.`,
        );
      await record(name, { ...before, state: "revoked", ...authorshipOf(caller) });
      return {};
    }),
  ];
}
