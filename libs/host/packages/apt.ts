import { statSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { ExecutionError } from "../../execution/index.ts";
import type { Dict } from "../../python/index.ts";
import { labelledLines, outputLines, runTool, toolFailure, tryTool } from "../system/index.ts";
import { Dpkg } from "./dpkg.ts";
import {
  LOCK_WAIT_SECONDS,
  type Offer,
  type PackageManager,
  refuseForeignSettings,
  type Selection,
  switches,
  type ToolSettings,
} from "./manager.ts";
import { compareDebian } from "./versions.ts";

const UNATTENDED = {
  DEBIAN_FRONTEND: "noninteractive",
  APT_LISTBUGS_FRONTEND: "none",
  APT_LISTCHANGES_FRONTEND: "none",
  // Ubuntu would restart the minion in the middle of its job.
  NEEDRESTART_SUSPEND: "1",
  UCF_FORCE_CONFFOLD: "1",
};
const LOCK_RETRY_MS = 1000;
/** Without it, apt reads an unknown name that holds a dot or a plus as a regular expression. */
const EXACT_NAMES = "-oAPT::Cmd::Pattern-Only=true";

export class Apt extends Dpkg implements PackageManager {
  readonly tool = "apt";
  readonly compare = compareDebian;
  readonly databasePaths = ["/var/lib/dpkg/status"];
  readonly repositoryPaths = [
    "/etc/apt/sources.list",
    "/etc/apt/sources.list.d",
    "/etc/apt/trusted.gpg.d",
    "/etc/apt/keyrings",
    "/var/lib/dpkg/arch",
  ];

  async offers(names: readonly string[], settings: ToolSettings): Promise<Map<string, Offer>> {
    const offers = new Map<string, { candidate?: string; versions: string[] }>();
    if (names.length === 0) return offers;
    const argv = ["apt-cache", "-q", EXACT_NAMES, ...releaseOptions(settings), "policy", "--", ...names];
    for (const block of (await runTool(this.runner, argv)).split(/^(?=\S)/m)) {
      const name = /^(\S+):$/m.exec(block)?.[1];
      if (name === undefined) continue;
      offers.set(this.normalize(name), {
        candidate: /^ {2}Candidate: ([^(\s]+)/m.exec(block)?.[1],
        versions: Array.from(block.matchAll(/^ (?:\*{3}| {3}) (\S+) -?\d+/gm), ([, version = ""]) => version),
      });
    }
    return offers;
  }

  /** The fields of each known version of the packages. */
  async records(names: readonly string[]): Promise<Map<string, string>[]> {
    if (names.length === 0) return [];
    const { stdout } = await tryTool(this.runner, ["apt-cache", "-q", EXACT_NAMES, "show", "--", ...names]);
    const blocks = stdout.split("\n\n").filter((block) => block.startsWith("Package:"));
    return blocks.map((block) => new Map(labelledLines(block.replace(/\n .*/g, ""))));
  }

  async upgrades(settings: ToolSettings): Promise<Map<string, string>> {
    const verb = settings.dist_upgrade ? "dist-upgrade" : "upgrade";
    const plan = await runTool(this.runner, ["apt-get", "--simulate", ...releaseOptions(settings), verb]);
    const steps = plan.matchAll(/^Conf (\S+) \((\S+)/gm);
    return new Map(Array.from(steps, ([, name = "", version = ""]) => [this.normalize(name), version]));
  }

  async unneeded(): Promise<string[]> {
    const plan = await runTool(this.runner, ["apt-get", "--simulate", "autoremove"]);
    return Array.from(plan.matchAll(/^(?:Remv|Purg) (\S+)/gm), ([, name = ""]) => name);
  }

  async refresh(settings: Parameters<PackageManager["refresh"]>[0]): Promise<Dict> {
    const sources: Dict = new Map();
    const updatedMs = statSync("/var/lib/apt/lists", { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (settings.cache_valid_time && updatedMs + settings.cache_valid_time * 1000 > Date.now())
      return sources;
    const failed: string[] = [];
    for (const line of outputLines(await this.#aptGet(["update"]))) {
      const [, verb, source] = /^(Get|Hit|Ign|Err):\d+ (.+?)(?: \[[^\]]+B\])?$/.exec(line) ?? [];
      if (source === undefined) continue;
      sources.set(source, verb === "Hit" ? null : verb === "Get");
      if (verb === "Err") failed.push(source);
    }
    if (settings.failhard && failed.length > 0) {
      throw new ExecutionError(`Error getting repos: ${failed.join(", ")}`);
    }
    return sources;
  }

  async install(selections: readonly Selection[], settings: ToolSettings): Promise<void> {
    const words = selections.map(
      ({ name, version, path }) => path ?? (version ? `${name}=${version}` : name),
    );
    const allow_downgrades = selections.some(({ version }) => version !== undefined);
    // apt would call such a package "already the newest version", and leave it as it is.
    const broken = await this.halfUnpacked();
    const reinstall = settings.reinstall || selections.some(({ name }) => broken.includes(name));
    const options = transactionOptions({ allow_downgrades, ...settings, reinstall });
    await this.#aptGet([...options, "install", "--", ...words]);
  }

  async remove(selections: readonly Selection[], purge: boolean): Promise<void> {
    await this.#aptGet([purge ? "purge" : "remove", "--", ...selections.map(({ name }) => name)]);
  }

  async upgrade(names: readonly string[], settings: ToolSettings): Promise<void> {
    const everything = [settings.dist_upgrade ? "dist-upgrade" : "upgrade"];
    const action = names.length > 0 ? ["--only-upgrade", "install", "--", ...names] : everything;
    await this.#aptGet([...transactionOptions(settings), ...action]);
  }

  async autoremove(purge: boolean): Promise<void> {
    await this.#aptGet([...switches({ "--purge": purge }), "autoremove"]);
  }

  async setHeld(name: string, held: boolean): Promise<void> {
    await runTool(this.runner, ["apt-mark", held ? "hold" : "unhold", "--", name]);
  }

  async #aptGet(words: readonly string[]): Promise<string> {
    const argv = ["apt-get", "-q", "-y", EXACT_NAMES, `-oDPkg::Lock::Timeout=${LOCK_WAIT_SECONDS}`, ...words];
    const options = { env: UNATTENDED, streamed: true };
    const deadlineMs = Date.now() + LOCK_WAIT_SECONDS * 1000;
    let result = await tryTool(this.runner, argv, options);
    // apt's own wait covers dpkg's lock, but not those of its lists and downloads.
    while (result.retcode !== 0 && /^E: Could not get lock/m.test(result.stderr) && Date.now() < deadlineMs) {
      await delay(LOCK_RETRY_MS);
      result = await tryTool(this.runner, argv, options);
    }
    if (result.retcode !== 0 && result.stderr.includes("dpkg was interrupted")) {
      // What this can't finish, apt goes on to mend or to report.
      await tryTool(
        this.runner,
        ["dpkg", "--force-confdef", "--force-confold", "--configure", "--pending"],
        options,
      );
      result = await tryTool(this.runner, argv, options);
    }
    const blocker = /^E: The package (\S+) needs to be reinstalled/m.exec(result.stderr)?.[1];
    if (blocker) {
      // Removing it unasked could take down what an interrupted upgrade has left running.
      throw new ExecutionError(
        `The installation of ${blocker} was interrupted, and no repository has it, so apt refuses all work. ` +
          `Install its file again, or remove it with: dpkg --remove --force-remove-reinstreq ${blocker}`,
      );
    }
    if (result.retcode !== 0) throw toolFailure("apt-get", result);
    return result.stdout;
  }
}

function releaseOptions(settings: ToolSettings): string[] {
  refuseForeignSettings("apt", settings);
  return settings.fromrepo ? [`-oAPT::Default-Release=${settings.fromrepo}`] : [];
}

function transactionOptions(settings: ToolSettings): string[] {
  return [
    ...releaseOptions(settings),
    ...switches({
      "-oDPkg::Options::=--force-confnew": settings.force_conf_new,
      "-oDPkg::Options::=--force-confold": !settings.force_conf_new,
      "-oDPkg::Options::=--force-confdef": !settings.force_conf_new,
      "--install-recommends": settings.install_recommends,
      "--no-install-recommends": settings.install_recommends === false,
      "--allow-unauthenticated": settings.skip_verify || settings.force_yes,
      "--allow-downgrades": settings.allow_downgrades || settings.force_yes,
      "--allow-change-held-packages": settings.force_yes,
      "--reinstall": settings.reinstall,
      "--download-only": settings.downloadonly,
      "--only-upgrade": settings.only_upgrade,
    }),
  ];
}
