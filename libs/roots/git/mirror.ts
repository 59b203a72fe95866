import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { stampOf } from "../../fingerprint/index.ts";
import { runCommand, temporaryBeside, withFileLock, writeFileAtomic } from "../../host/system/index.ts";
import { shellQuote } from "../../python/index.ts";
import { BoundedCache } from "../bounded-cache.ts";
import { RootsError } from "../errors.ts";
import type { Placement, Remote } from "./remotes.ts";

const GIT_LIMIT_SECONDS = 300;
/** A fleet that asks at once must not each try a remote that is down. */
const FAILURE_STANDS_MS = 2000;
const KEEP_UNUSED_MS = 86_400_000;
/** Files are served as they were committed, whatever .gitattributes asks for. */
const RAW_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n";
const PASSWORD_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$BRINE_USER" "$BRINE_PASSWORD"; }; f';

const namesAndCommits = v.array(v.tuple([v.string(), v.pipe(v.string(), v.hexadecimal())]));
const fetchSchema = v.object({ startedAt: v.number(), branch: namesAndCommits, tag: namesAndCommits });
type Fetch = v.InferOutput<typeof fetchSchema>;

/** Each branch and tag with its commit. */
export type Refs = Readonly<Record<"branch" | "tag", ReadonlyMap<string, string>>>;

const mirrors = new Map<string, Mirror>();

/**
 * The local copy of a remote, with a folder for each commit in use. All that it knows is on disk, so the
 * processes that share it serve the same commits.
 */
export class Mirror {
  readonly #remote: Remote;
  readonly #folder: string;
  readonly #commits = new BoundedCache<string, string>(1000);
  #known: { stamp: string; startedAt: number; refs: Refs } | undefined;
  #fetching: Promise<void> | undefined;
  #failure: { error: unknown; at: number } | undefined;

  static of(remote: Remote): Mirror {
    const key = JSON.stringify(remote);
    const mirror = mirrors.get(key) ?? new Mirror(remote);
    mirrors.set(key, mirror);
    return mirror;
  }

  private constructor(remote: Remote) {
    this.#remote = remote;
    this.#folder = join(remote.cacheFolder, digestOf(remote.url));
  }

  /** Fetches first, if the last fetch is older than `update_interval` or than this process. */
  async refs(): Promise<Refs> {
    const since = Math.max(Date.now() - this.#remote.update_interval * 1000, performance.timeOrigin);
    const current = this.#fetchedSince(since);
    if (current) return current;
    if (this.#failure && performance.now() - this.#failure.at < FAILURE_STANDS_MS) throw this.#failure.error;
    this.#fetching ??= this.fetch(since).finally(() => {
      this.#fetching = undefined;
    });
    await this.#fetching;
    return this.#fetchedSince(0) ?? this.refs();
  }

  /** Fetches, unless a fetch has begun since then. */
  async fetch(since = Date.now() + 1): Promise<void> {
    try {
      mkdirSync(join(this.#folder, "trees"), { recursive: true, mode: 0o700 });
      await withFileLock(join(this.#folder, "lock"), async () => {
        if (!this.#fetchedSince(since)) await this.#fetchNow();
      });
      this.#failure = undefined;
    } catch (cause) {
      const problem = cause instanceof Error ? cause.message : String(cause);
      const error = new RootsError(`Can't fetch ${this.#remote.shown}: ${problem}`, { cause });
      this.#failure = { error, at: performance.now() };
      throw error;
    }
  }

  /** The commit whose id starts so. */
  async commitNamed(id: string): Promise<string | undefined> {
    if (!/^[0-9a-f]{7,64}$/.test(id)) return undefined;
    const commit =
      this.#commits.get(id) ??
      (await this.#git(["rev-parse", "--verify", "--quiet", `${id}^{commit}`]).catch(() => "")).trim();
    if (commit) this.#commits.set(id, commit);
    return commit || undefined;
  }

  /** Gives the folder to serve and the checkout around it, or `undefined` if the commit has no such `root`. */
  async checkOut(
    commit: string,
    { root, mountpoint }: Placement,
  ): Promise<{ folder: string; checkout: string } | undefined> {
    const checkout = join(
      this.#folder,
      "trees",
      mountpoint ? `${commit}-${digestOf(`${root}\0${mountpoint}`)}` : commit,
    );
    const usedAt = statSync(checkout, { throwIfNoEntry: false })?.mtimeMs;
    if (usedAt === undefined) await this.#write(checkout, commit, { root, mountpoint });
    else if (Date.now() - usedAt > KEEP_UNUSED_MS / 2) utimesSync(checkout, new Date(), new Date());
    if (!existsSync(join(checkout, mountpoint || root))) return undefined;
    return { folder: mountpoint ? checkout : join(checkout, root), checkout };
  }

  #fetchedSince(since: number): Refs | undefined {
    const path = join(this.#folder, "refs.json");
    try {
      const stamp = stampOf(statSync(path));
      if (this.#known?.stamp !== stamp) {
        const { startedAt, branch, tag } = v.parse(fetchSchema, JSON.parse(readFileSync(path, "utf8")));
        this.#known = { stamp, startedAt, refs: { branch: new Map(branch), tag: new Map(tag) } };
      }
    } catch {
      // A fetch writes it anew.
      return undefined;
    }
    const { startedAt, refs } = this.#known;
    // The clock may have been set back.
    return startedAt >= since && startedAt <= Date.now() ? refs : undefined;
  }

  async #fetchNow(): Promise<void> {
    const fetch: Fetch = { startedAt: Date.now(), branch: [], tag: [] };
    const attributes = join(this.#folder, "git", "info", "attributes");
    if (!existsSync(attributes)) {
      await this.#git(["init", "--quiet", "--bare", "--template="]);
      mkdirSync(join(attributes, ".."), { recursive: true });
      writeFileSync(attributes, RAW_ATTRIBUTES);
    }
    const refspecs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
    await this.#git(["fetch", "--quiet", "--prune", "--update-head-ok", "--", this.#remote.url, ...refspecs]);
    const listed = await this.#git(["for-each-ref", "--format=%(refname) %(objectname) %(*objectname)"]);
    for (const [, kind, name = "", object = "", tagged] of listed.matchAll(
      /^refs\/(heads|tags)\/(\S+) (\w+) (\w*)$/gm,
    ))
      fetch[kind === "heads" ? "branch" : "tag"].push([name, tagged || object]);
    await writeFileAtomic(join(this.#folder, "refs.json"), JSON.stringify(fetch));
    for (const name of readdirSync(join(this.#folder, "trees"))) {
      const checkout = join(this.#folder, "trees", name);
      const usedAt = statSync(checkout, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
      if (Date.now() - usedAt <= KEEP_UNUSED_MS) continue;
      // Half a checkout must never lie under a commit's name.
      const doomed = temporaryBeside(checkout);
      await rename(checkout, doomed);
      await rm(doomed, { recursive: true });
    }
  }

  #write(checkout: string, commit: string, { root, mountpoint }: Placement): Promise<void> {
    return withFileLock(join(this.#folder, "trees.lock"), async () => {
      if (existsSync(checkout)) return;
      const draft = temporaryBeside(checkout);
      const env = { GIT_INDEX_FILE: `${draft}.index`, GIT_WORK_TREE: draft };
      mkdirSync(draft);
      try {
        const hasRoot =
          !mountpoint || !root || (await this.#git(["ls-tree", "-d", commit, "--", root])) !== "";
        const tree = mountpoint ? [`--prefix=${mountpoint}/`, `${commit}:${root}`] : [commit];
        if (hasRoot) await this.#git(["read-tree", ...tree], env);
        await this.#git(["checkout-index", "--all"], env);
        await rename(draft, checkout);
      } catch (cause) {
        const problem = cause instanceof Error ? cause.message : String(cause);
        throw new RootsError(`Can't check out ${commit} of ${this.#remote.shown}: ${problem}`, { cause });
      } finally {
        for (const path of Object.values(env)) await rm(path, { recursive: true, force: true });
      }
    });
  }

  async #git(args: readonly string[], given: Record<string, string> = {}): Promise<string> {
    const { url, shown, user, password, privkey, ssl_verify } = this.#remote;
    const settings = ["gc.autoDetach=false", "http.lowSpeedLimit=1", "http.lowSpeedTime=20"];
    const env: Record<string, string> = {
      ...given,
      GIT_DIR: join(this.#folder, "git"),
      GIT_TERMINAL_PROMPT: "0",
    };
    if (!ssl_verify) settings.push("http.sslVerify=false");
    // Anyone can read a command line, so the password goes through the environment.
    if (password) {
      settings.push("credential.helper=", `credential.helper=${PASSWORD_HELPER}`);
      Object.assign(env, { BRINE_USER: user ?? "", BRINE_PASSWORD: password });
    }
    if (privkey) env.GIT_SSH_COMMAND = `ssh -o IdentitiesOnly=yes -i ${shellQuote(privkey)}`;
    const argv = ["git", ...settings.flatMap((setting) => ["-c", setting]), ...args];
    // With this umask a file has the mode that git records for it.
    const command = {
      argv,
      env,
      cwd: given.GIT_WORK_TREE ?? "/",
      umask: 0o022,
      timeoutSeconds: GIT_LIMIT_SECONDS,
    };
    const { retcode, stdout, stderr, timedOut } = await runCommand(command, new AbortController());
    if (timedOut) throw new RootsError(`git took more than ${GIT_LIMIT_SECONDS} s`);
    if (retcode === 0) return stdout;
    throw new RootsError(stderr.trim().split("\n")[0]?.replaceAll(url, shown) || `git ended with ${retcode}`);
  }
}

function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}
