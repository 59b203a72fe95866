import { existsSync } from "node:fs";
import { type ExecutionContext, ExecutionError, optional } from "../../../execution/index.ts";
import { escapePattern, matching, readLines } from "../../../host/files/index.ts";
import { dict, isDict, pythonStr } from "../../../python/index.ts";
import { type AptRequest, describeAptRepositories, planAptRemoval, planAptRepository } from "./apt.ts";
import { sharedKeyPath } from "./apt-key.ts";
import { type AptEntry, formatEntry } from "./apt-line.ts";
import { filesIn, type PlanContext, type RepositoryPlan } from "./repository.ts";

const FOLDER = "/etc/apt/sources.list.d";
const PPA = /^(?:ppa:)?(\w[\w+.-]*)(?:\/(?:ubuntu\/)?(\w[\w+.-]*))?$/;

export const ppaParams = {
  ppa: optional(matching("a PPA, as in owner/name", PPA)),
  ppa_auth: optional(matching("a user and password, as in user:password", /^[^\s#@/:]+:[^\s#@/]+$/)),
};

export interface Ppa {
  readonly owner: string;
  readonly archive: string;
  readonly entry: AptEntry;
  readonly isPrivate: boolean;
}

/** Only Ubuntu and its kin have PPAs. Elsewhere `ppa` is passed over when the name is a line of its own. */
export function ppaOf(
  { name, ppa, ppa_auth, dist }: { name: string; ppa?: string; ppa_auth?: string; dist?: string },
  context: ExecutionContext,
): Ppa | undefined {
  const given = ppa ?? (name.startsWith("ppa:") ? name : undefined);
  if (!given) return undefined;
  const grain = (key: string) => pythonStr(context.grains().get(key) ?? "");
  if (!["Ubuntu", "Mint", "neon", "Pop"].includes(grain("os"))) {
    if (/^deb(-src)?\s/.test(name)) return undefined;
    throw new ExecutionError(
      `PPAs are for Ubuntu, and this minion's os is ${grain("os")}. Give the whole deb line as the name.`,
    );
  }
  const [, owner, archive = "ppa"] = PPA.exec(given) ?? [];
  if (!owner) throw new ExecutionError("A PPA is named as in ppa:owner/name.");
  const uri = `https://${ppa_auth ? `${ppa_auth}@private-` : ""}ppa.launchpadcontent.net/${owner}/${archive}/ubuntu`;
  const suite = { uri, dist: dist ?? grain("oscodename"), comps: ["main"] };
  return {
    owner,
    archive,
    isPrivate: !!ppa_auth,
    entry: { ...suite, type: "deb", disabled: false, options: new Map(), comment: "" },
  };
}

/** Since Ubuntu 23.10, add-apt-repository writes a deb822 file for each PPA. A line beside it would conflict. */
async function deb822FileOf({ owner, archive, entry }: Ppa): Promise<string | undefined> {
  const address = new RegExp(
    `^URIs: .*ppa\\.launchpad(content)?\\.net/${escapePattern(`${owner}/${archive}`)}/ubuntu`,
  );
  for (const path of await filesIn(FOLDER, `${owner}-ubuntu-${archive}-${entry.dist}.sources`)) {
    if ((await readLines(path)).some((line) => address.test(line))) return path;
  }
  return undefined;
}

async function signingKey({ owner, archive }: Ppa, context: PlanContext): Promise<string> {
  const url = `https://api.launchpad.net/devel/~${owner}/+archive/ubuntu/${archive}?ws.op=getSigningKeyData`;
  const answer = await context.call("http.query", [url], dict({ decode: true, decode_type: "json" }));
  const [key, error] = isDict(answer) ? [answer.get("dict"), answer.get("error")] : [];
  if (typeof key === "string") return key;
  throw new ExecutionError(
    `Launchpad gave no key for ${owner}/${archive} (${error ?? "it has none yet"}). Check the name, or give key_url.`,
  );
}

export async function planPpa(ppa: Ppa, request: AptRequest, context: PlanContext): Promise<RepositoryPlan> {
  const { owner, archive, entry } = ppa;
  const theirs = await deb822FileOf(ppa);
  if (theirs) {
    const isEnabled = !(await readLines(theirs)).some((line) => /^Enabled: *no/i.test(line));
    if (isEnabled === request.enabled) return { changes: dict(), files: new Map() };
    throw new ExecutionError(
      `${theirs} has this PPA, and Brine doesn't edit such files. Delete it, and run this again.`,
    );
  }
  const name = formatEntry(entry);
  const file = request.file ?? `${FOLDER}/${owner}-${archive}-${entry.dist}.list`;
  const hasOwnKey = request.key_url ?? request.key_text ?? request.keyid;
  if (ppa.isPrivate && !hasOwnKey)
    throw new ExecutionError("A private PPA needs its key: give keyid, key_url or key_text.");
  // Whatever put the line into another file has also seen to its key.
  const places = (await describeAptRepositories(name)).map((found) => found.get("file"));
  const lacksKey =
    !hasOwnKey &&
    !existsSync(request.signedby ?? sharedKeyPath(entry)) &&
    places.every((place) => place === file);
  const key_text = lacksKey && !context.test ? await signingKey(ppa, context) : request.key_text;
  const keyserver = request.keyid && (request.keyserver ?? "keyserver.ubuntu.com");
  const plan = await planAptRepository({ ...request, name, file, key_text, keyserver }, context);
  if (plan.changes.has("repo")) plan.changes.set("repo", `ppa:${owner}/${archive}`);
  else if (lacksKey) plan.changes.set("key", request.signedby ?? sharedKeyPath(entry));
  return plan;
}

export async function planPpaRemoval(ppa: Ppa): Promise<RepositoryPlan> {
  const { files } = await planAptRemoval(formatEntry(ppa.entry));
  const theirs = await deb822FileOf(ppa);
  if (theirs) files.set(theirs, undefined);
  return { files, changes: files.size > 0 ? dict({ repo: `ppa:${ppa.owner}/${ppa.archive}` }) : dict() };
}
