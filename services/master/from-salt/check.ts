import { cpSync, existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  ConfigError,
  loadMasterConfig,
  loadMinionConfig,
  type MasterConfig,
  programArgv,
} from "../../../libs/config/index.ts";
import { PillarPool, type PillarResult } from "../../../libs/pillar/pool/index.ts";
import { isValidName, NAME_RULE, RequestError } from "../../../libs/protocol/index.ts";
import { type Dict, dict, isEqual, isTruthy, pythonStr } from "../../../libs/python/index.ts";
import { keyringFolder } from "../../../libs/sls/index.ts";
import type { CheckFindings } from "../../../libs/states/index.ts";
import { compileTarget } from "../../../libs/targeting/index.ts";
import { MigrationReport, naming } from "../runners/migration-report.ts";
import { MINIONS_PER_PILLAR_BATCH, minionSettings } from "../runners/state-check.ts";
import { StateChecker } from "../runners/state-checker.ts";
import { CachedRunners } from "./cached-runners.ts";
import { Groups, Ranking } from "./ranking.ts";
import { SaltCache } from "./salt-cache.ts";

/** Of the keys that Brine ignores, those without which a highstate is another one. */
const DECISIVE_KEYS = ["master_tops", "fileserver_ignoresymlinks"];
const NO_FINDINGS: CheckFindings = { errors: [] };

export type SaltReport = ReturnType<Survey["result"]>;

export interface SaltCheckRequest {
  readonly configDir: string;
  readonly cacheDir?: string | undefined;
  /** A compound target, which is matched against Salt's cache. */
  readonly target?: string | undefined;
  readonly signal: AbortSignal;
  onProgress?(done: number, all: number): void;
}

/** Checks a Salt master's minions from its files alone. All that it writes goes to a temporary folder. */
export async function checkSalt(request: SaltCheckRequest): Promise<SaltReport> {
  const { configDir, cacheDir, signal } = request;
  if (!["master", "master.d"].some((name) => existsSync(join(configDir, name))))
    throw new ConfigError(`${configDir} holds neither master nor master.d. Name Salt's config folder.`);
  const config = loadMasterConfig(configDir);
  const cache = new SaltCache(config, cacheDir);
  const ids = chooseMinions(cache, config, request.target);
  const scratch = mkdtempSync(join(tmpdir(), "brine-check-salt-"));
  const removeScratch = () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  // It may hold a copy of secret keys, and an interrupted command doesn't wait.
  signal.addEventListener("abort", removeScratch);
  const ignore = (): void => undefined;
  const pool = new PillarPool({
    workerArgv: programArgv("pillar-worker"),
    log: { debug: ignore, warn: ignore },
  });
  const runners = new CachedRunners(cache, config.opts);
  const checker = new StateChecker(signal, (question) => runners.readMine(question));
  pool.runRunner = async (call) => runners.run(call);
  try {
    const opts = writingOnlyTo(scratch, config.opts);
    const survey = new Survey(config, opts, checker);
    for (let from = 0; from < ids.length; from += MINIONS_PER_PILLAR_BATCH) {
      const batch = ids.slice(from, from + MINIONS_PER_PILLAR_BATCH).flatMap((id) => {
        const cached = cache.read(id);
        if (cached.grains) return { id, grainsRevision: "", ...cached };
        survey.addUnknown(id, cached.problem);
        return [];
      });
      const pillars = await pool.compile(opts, batch, { isFresh: true });
      for (const [at, minion] of batch.entries()) {
        signal.throwIfAborted();
        request.onProgress?.(from + at, ids.length);
        await survey.add(minion, pillars[at] as PillarResult);
        pool.forget(minion.id);
      }
    }
    return survey.result();
  } finally {
    checker.close();
    await pool.close();
    removeScratch();
  }
}

function chooseMinions(
  cache: SaltCache,
  { opts }: MasterConfig,
  expr: string | undefined,
): readonly string[] {
  if (expr === undefined) return cache.ids;
  const target = compileTarget({ type: "compound", expr, nodegroups: opts.get("nodegroups") });
  const ids = cache.ids.filter((id) => cache.matches(target, { id }) !== false);
  if (ids.length === 0) throw new RequestError("bad_target", "None of Salt's minions matches the target.");
  return ids;
}

/** gpg keeps locks and sockets in its keyring's folder, and its agent ends when that folder goes. */
function writingOnlyTo(scratch: string, opts: Dict): Dict {
  const [keyring, copy] = [keyringFolder(opts), join(scratch, "gpgkeys")];
  const isPlain = (path: string) => statSync(path, { throwIfNoEntry: false })?.isSocket() === false;
  if (existsSync(keyring)) cpSync(keyring, copy, { recursive: true, dereference: true, filter: isPlain });
  return new Map([
    ...opts,
    ...dict({
      cachedir: join(scratch, "cache"),
      git_cachedir: join(scratch, "git"),
      gpg_keydir: existsSync(copy) ? copy : undefined,
    }),
  ]);
}

/** Why no Brine minion could stand in for this one. */
function hostBlocker(id: string, grains: Dict): string | undefined {
  const kernel = pythonStr(grains.get("kernel") ?? "Linux");
  if (kernel !== "Linux") return `Brine runs only on Linux, and the kernel is ${kernel}`;
  return isValidName(id) ? undefined : `Brine takes as an id only ${NAME_RULE}`;
}

/** Gathers the findings about each minion. */
class Survey {
  readonly #config: MasterConfig;
  readonly #serving: Dict;
  readonly #checker: StateChecker;
  readonly #keyBlockers: string[];
  readonly #totals = new MigrationReport();
  readonly #ranking = new Ranking();
  readonly #pillarDifferences = new Groups();

  constructor(config: MasterConfig, serving: Dict, checker: StateChecker) {
    this.#config = config;
    this.#serving = serving;
    this.#checker = checker;
    this.#keyBlockers = config.ignoredKeys
      .filter((key) => DECISIVE_KEYS.includes(key) && isTruthy(config.opts.get(key)))
      .map((key) => `Brine ignores ${key} (config key)`);
  }

  addUnknown(id: string, problem: string): void {
    this.#ranking.add(id, NO_FINDINGS, { blockers: [], doubts: [problem] });
  }

  async add(
    minion: { id: string; grains: Dict; pillar: Dict | undefined },
    compiled: PillarResult,
  ): Promise<void> {
    const { id, grains, pillar: saltsPillar } = minion;
    const unfit = hostBlocker(id, grains);
    if (unfit) return this.#ranking.add(id, NO_FINDINGS, { blockers: [unfit], doubts: [] });
    const blockers = [...this.#keyBlockers];
    if ("error" in compiled) blockers.push(`The pillar fails: ${compiled.error.message}`);
    else if (saltsPillar) {
      for (const key of new Set([...saltsPillar.keys(), ...compiled.pillar.keys()]))
        if (!isEqual(saltsPillar.get(key), compiled.pillar.get(key)))
          this.#pillarDifferences.add(pythonStr(key), id);
    }
    // With Salt's pillar for one that fails, the same check finds the faults behind it.
    const pillar = "error" in compiled ? saltsPillar : compiled.pillar;
    const serving = this.#serving;
    const findings = pillar
      ? await this.#checker.check({ id, grains, pillar, serving, opts: minionSettings(serving) })
      : NO_FINDINGS;
    if (pillar)
      this.#totals.add(id, { ...findings, warnings: [...compiled.warnings, ...(findings.warnings ?? [])] });
    const isEmpty = findings.states === 0 && findings.errors.length === 0;
    this.#ranking.add(id, findings, { blockers, doubts: isEmpty ? ["The top files give it no state."] : [] });
  }

  result() {
    const { whole, blocked, undecided, doubts, ownFaults } = this.#ranking;
    return {
      whole,
      blocked,
      undecided: undecided.sort(),
      blockers: this.#ranking.blockers(),
      doubts: doubts.largestFirst().map(([doubt, ids]) => ({ doubt, ...naming(ids) })),
      fails_in_salt_too: ownFaults.largestFirst().map(([fault, ids]) => ({ fault, ...naming(ids) })),
      pillar_differs: this.#pillarDifferences.largestFirst().map(([key, ids]) => ({ key, ...naming(ids) })),
      ignored_keys: ignoredKeys(this.#config),
      ignored_arguments: this.#totals.totalsOf("ignored"),
      not_evaluated: this.#totals.totalsOf("not_evaluated"),
      warnings: this.#totals.warnings,
    };
  }
}

/** By file. The master's own minion is the only one whose configuration is at hand. */
function ignoredKeys(master: MasterConfig): Record<string, string[]> {
  const configs: Pick<MasterConfig, "ignoredKeys" | "origins">[] = [master];
  const byFile = new Map<string, string[]>();
  try {
    configs.push(loadMinionConfig(master.configDir));
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    byFile.set(join(master.configDir, "minion"), [`all, since Brine refuses the file: ${error.message}`]);
  }
  for (const { ignoredKeys, origins } of configs) {
    for (const key of ignoredKeys) {
      const file = origins.get(key) ?? "";
      byFile.set(file, [...(byFile.get(file) ?? []), key]);
    }
  }
  return Object.fromEntries(byFile);
}
