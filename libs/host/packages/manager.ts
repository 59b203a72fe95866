import { type ArgumentsOf, ExecutionError, flag, listOf, optional, text } from "../../execution/index.ts";
import type { Dict } from "../../python/index.ts";
import type { VersionOrder } from "./versions.ts";

/** Versions by package name, oldest first. */
export type Versions = Map<string, string[]>;

export type Tool = "apt" | "dnf" | "yum" | "zypper";

export const LOCK_WAIT_SECONDS = 600;

export interface Inventory {
  readonly installed: Versions;
  /** Removed, with configuration files left behind. */
  readonly removed: Versions;
}

export interface Offer {
  /** What the tool would choose. */
  readonly candidate?: string;
  readonly versions: string[];
}

/** A package in a repository, or a package file. */
export interface Selection {
  readonly name: string;
  readonly version?: string;
  readonly path?: string;
}

export const repoParams = {
  fromrepo: optional(text),
  enablerepo: optional(listOf(text)),
  disablerepo: optional(listOf(text)),
  disableexcludes: optional(text),
};

export const transactionParams = {
  ...repoParams,
  skip_verify: optional(flag),
  install_recommends: optional(flag),
  force_conf_new: optional(flag),
  force_yes: optional(flag),
  setopt: optional(listOf(text)),
  no_recommends: optional(flag),
};

export type ToolSettings = Partial<ArgumentsOf<typeof transactionParams>> & {
  readonly reinstall?: boolean;
  readonly downloadonly?: boolean;
  readonly only_upgrade?: boolean;
  readonly dist_upgrade?: boolean;
  readonly allow_downgrades?: boolean;
};

/** What differs between the package tools. Names reach it already checked, so none can be an option. */
export interface PackageManager {
  readonly tool: Tool;
  readonly compare: VersionOrder;
  /** Files that change whenever a package is installed or removed. */
  readonly databasePaths: readonly string[];
  /** Files, and folders of files, that define the repositories. */
  readonly repositoryPaths: readonly string[];
  /** Drops an architecture that installed packages are listed without. */
  normalize(name: string): string;
  inventory(): Promise<Inventory>;
  /** Whether an installed package provides this virtual package or capability. */
  isProvided(name: string): Promise<boolean>;
  offers(names: readonly string[], settings: ToolSettings): Promise<Map<string, Offer>>;
  upgrades(settings: ToolSettings): Promise<Map<string, string>>;
  unneeded(): Promise<string[]>;
  held(): Promise<string[]>;
  owner(path: string): Promise<string>;
  files(name: string): Promise<string[]>;
  info(names: readonly string[]): Promise<Map<string, Dict>>;
  inspect(path: string): Promise<Required<Selection>>;
  refresh(
    settings: ToolSettings & { cache_valid_time?: number; failhard?: boolean; gpgautoimport?: boolean },
  ): Promise<Dict | boolean | null>;
  install(selections: readonly Selection[], settings: ToolSettings): Promise<void>;
  remove(selections: readonly Selection[], purge: boolean): Promise<void>;
  /** Everything, when `names` is empty. */
  upgrade(names: readonly string[], settings: ToolSettings): Promise<void>;
  autoremove(purge: boolean): Promise<void>;
  setHeld(name: string, held: boolean): Promise<void>;
}

const OWN_SETTINGS = {
  apt: ["force_conf_new", "force_yes"],
  dnf: ["enablerepo", "disablerepo", "disableexcludes", "setopt"],
  zypper: ["no_recommends"],
};

/** The settings that only other tools have. */
export function foreignSettings(tool: Tool): string[] {
  return Object.entries(OWN_SETTINGS).flatMap(([owner, names]) =>
    owner === tool.replace("yum", "dnf") ? [] : names,
  );
}

/** Refuses the settings that belong to another tool, when they are given. */
export function refuseForeignSettings(tool: Tool, settings: object, foreign = foreignSettings(tool)): void {
  const given = Object.entries(settings).flatMap(([name, value]) =>
    foreign.includes(name) && value !== undefined && value !== false ? name : [],
  );
  if (given.length > 0) {
    throw new ExecutionError(`${tool} has no use for '${given.join("', '")}'. Remove it for this minion.`);
  }
}

export function addVersion(versions: Versions, name: string, version: string, compare: VersionOrder): void {
  versions.set(name, [...new Set([...(versions.get(name) ?? []), version])].sort(compare));
}

/** The words whose condition holds. */
export function switches(conditions: Record<string, unknown>): string[] {
  return Object.keys(conditions).filter((word) => conditions[word]);
}
