import * as v from "valibot";
import { type JoinFile, parseCredential, signerOf } from "../../../libs/bus/index.ts";
import { type Papers, papersSchema, validate } from "../../../libs/protocol/index.ts";

/** The file `papers.json`. It lies beside the join file, which `brine-minion --join` installs anew at each start. */
const heldSchema = v.object({
  ...v.pick(papersSchema, ["edition", "brokers", "ca", "enrolment"]).entries,
  masterKey: v.string(),
});
type HeldPapers = v.InferOutput<typeof heldSchema>;

export function heldPapers({ edition, brokers, ca, enrolment }: Papers, { masterKey }: JoinFile): HeldPapers {
  return { edition, brokers, ca, enrolment, masterKey };
}

/** Papers that are missing, damaged, another fleet's or no newer than the join file count for nothing. */
export function readHeldPapers(content: Buffer | undefined, join: JoinFile): HeldPapers | undefined {
  if (!content) return undefined;
  try {
    const held = validate(heldSchema, JSON.parse(String(content)));
    parseCredential(held.enrolment);
    return held.masterKey === join.masterKey && held.edition > (join.edition ?? 0) ? held : undefined;
  } catch {
    return undefined;
  }
}

/** The join file as the papers amend it. Its own addresses stay, since they may be the only ones that reach from here. */
export function amended(join: JoinFile, papers: HeldPapers | undefined): JoinFile {
  if (!papers) return join;
  const [own, sent] = [join, papers].map(({ enrolment }) => signerOf(parseCredential(enrolment).jwt));
  return {
    ...join,
    ...papers,
    brokers: Array.from(new Set([...join.brokers, ...papers.brokers])),
    // Only the file's own credential can bring a new key.
    enrolment: own === sent ? join.enrolment : papers.enrolment,
  };
}
