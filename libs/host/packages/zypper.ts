import type { Dict } from "../../python/index.ts";
import { readSystemFile, toolFailure, tryTool } from "../system/index.ts";
import {
  LOCK_WAIT_SECONDS,
  type Offer,
  type PackageManager,
  refuseForeignSettings,
  type Selection,
  switches,
  type ToolSettings,
} from "./manager.ts";
import { newestOf, Rpm, splitArch } from "./rpm.ts";

/** From 100 to 103, it only adds news, such as that a reboot is due. */
const SUCCESS = [0, 100, 101, 102, 103];
const NOT_FOUND = 104;
/** It could not read one repository, and went on with the others. */
const REPOSITORY_SKIPPED = 106;

export class Zypper extends Rpm implements PackageManager {
  readonly tool = "zypper";
  readonly repositoryPaths = ["/etc/zypp/repos.d"];

  async offers(names: readonly string[], settings: ToolSettings): Promise<Map<string, Offer>> {
    if (names.length === 0) return new Map();
    const bare = names.map((name) => splitArch(name)[0]);
    const which = ["--type=package", ...repositoryOption(settings), "--", ...bare];
    const search = await this.#read(["--xmlout", "search", "--details", "--match-exact", ...which]);
    const found = this.#readElements(
      search.replace(/<solvable [^>]*repository="\(System Packages\)"/g, ""),
      "solvable",
    );
    if (found.size === 0) return new Map();
    // `info` describes the version that zypper would choose, by priority and vendor.
    const described = (await this.#read(["info", ...which])).matchAll(
      /^Name +: (\S+)\nVersion +: (\S+)\nArch +: (\S+)/gm,
    );
    const best = newestOf(
      this.versionsOf(Array.from(described, ([, name, version, arch]) => [name, arch, version])),
    );
    return new Map(
      Array.from(found, ([name, versions]) => [
        name,
        { candidate: best.get(name) ?? versions.at(-1), versions },
      ]),
    );
  }

  async upgrades(settings: ToolSettings): Promise<Map<string, string>> {
    const listed = await this.#read(["--xmlout", "list-updates", ...repositoryOption(settings)]);
    return newestOf(this.#readElements(listed.replace(/<blocked-update-list.*/s, ""), "update"));
  }

  async unneeded(): Promise<string[]> {
    const rows = (await this.#read(["packages", "--unneeded"])).matchAll(
      /^i\S* *\|[^|]*\| (\S+) *\| (\S+) *\| (\S+)/gm,
    );
    return [...this.versionsOf(Array.from(rows, ([, name, version, arch]) => [name, arch, version])).keys()];
  }

  async held(): Promise<string[]> {
    const locks = readSystemFile("/etc/zypp/locks").split(/\n\s*\n/);
    return locks.flatMap((lock) =>
      /^type: (?!package)/m.test(lock) ? [] : (/^solvable_name: (\S+)/m.exec(lock)?.[1] ?? []),
    );
  }

  /** Says of each repository whether it had changed. */
  async refresh(settings: ToolSettings & { gpgautoimport?: boolean }): Promise<Dict> {
    const trust = switches({
      "--gpg-auto-import-keys": settings.gpgautoimport,
      "--no-gpg-checks": settings.skip_verify,
    });
    const said = await this.#run([...trust, "refresh", ...repositoryOption(settings)]);
    const rows = said.matchAll(/^(Retrieving r|R)epository '(.+)' (?:metadata|is up to date)/gm);
    return new Map(Array.from(rows, ([, verb, name = ""]) => [name, verb !== "R"]));
  }

  async install(selections: readonly Selection[], settings: ToolSettings): Promise<void> {
    const { installed } = await this.inventory();
    const wanted = selections.filter(({ name }) => !settings.only_upgrade || installed.has(name));
    if (wanted.length === 0) return;
    const options = switches({
      "--oldpackage": wanted.some(({ version }) => version),
      "--force": settings.reinstall,
      [`--from=${settings.fromrepo}`]: settings.fromrepo,
    });
    await this.#transact("install", [...options, "--", ...wanted.map(specOf)], settings);
  }

  async remove(selections: readonly Selection[]): Promise<void> {
    await this.#run(["--no-refresh", "remove", "--", ...selections.map(specOf)]);
  }

  upgrade(names: readonly string[], settings: ToolSettings): Promise<void> {
    const verb = settings.dist_upgrade && names.length === 0 ? "dist-upgrade" : "update";
    return this.#transact(verb, [...repositoryOption(settings), "--", ...names], settings);
  }

  async autoremove(): Promise<void> {
    const names = await this.unneeded();
    if (names.length > 0) await this.#run(["--no-refresh", "remove", "--clean-deps", "--", ...names]);
  }

  async setHeld(name: string, held: boolean): Promise<void> {
    await this.#run(["--no-refresh", held ? "addlock" : "removelock", "--", name]);
  }

  async #transact(verb: string, words: readonly string[], settings: ToolSettings): Promise<void> {
    refuseForeignSettings("zypper", settings);
    const options = switches({
      "--download-only": settings.downloadonly,
      "--no-recommends": settings.no_recommends || settings.install_recommends === false,
      "--recommends": settings.install_recommends,
    });
    const checks = switches({ "--no-gpg-checks": settings.skip_verify });
    await this.#run(["--no-refresh", ...checks, verb, "--auto-agree-with-licenses", ...options, ...words]);
  }

  #read(words: readonly string[]): Promise<string> {
    return this.#run(["--no-refresh", ...words], [NOT_FOUND, REPOSITORY_SKIPPED]);
  }

  async #run(words: readonly string[], tolerated?: readonly number[]): Promise<string> {
    const env = { ZYPP_LOCK_TIMEOUT: `${LOCK_WAIT_SECONDS}` };
    const result = await tryTool(this.runner, ["zypper", "--non-interactive", ...words], {
      env,
      streamed: !tolerated,
    });
    if (![...SUCCESS, ...(tolerated ?? [])].includes(result.retcode)) throw toolFailure("zypper", result);
    return result.stdout;
  }

  #readElements(xml: string, element: string) {
    const tags = xml.match(new RegExp(`<${element} [^>]*>`, "g")) ?? [];
    return this.versionsOf(
      tags.map((tag) =>
        ["name", "arch", "edition"].map((key) => new RegExp(` ${key}="([^"]*)"`).exec(tag)?.[1]),
      ),
    );
  }
}

function specOf({ name, version, path }: Selection): string {
  return path ?? (version ? `${name}=${version}` : name);
}

function repositoryOption(settings: ToolSettings): string[] {
  refuseForeignSettings("zypper", settings);
  return settings.fromrepo ? [`--repo=${settings.fromrepo}`] : [];
}
