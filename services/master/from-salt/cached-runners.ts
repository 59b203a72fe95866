import { bindArguments, ExecutionError } from "../../../libs/execution/index.ts";
import type { Call } from "../../../libs/protocol/index.ts";
import { type Dict, dict, isTruthy, type Value } from "../../../libs/python/index.ts";
import { RUNNERS } from "../../../libs/runners/index.ts";
import type { MineQuestion } from "../../../libs/states/index.ts";
import { compileTarget, TargetError, type TargetSpec } from "../../../libs/targeting/index.ts";
import { NO_PILLAR_TARGETS } from "../runners/site-runners.ts";
import type { SaltCache } from "./salt-cache.ts";

interface Named {
  readonly tgt?: string | string[];
  readonly tgt_type?: string;
  readonly fun?: string | string[];
}

interface Member {
  readonly id: string;
  readonly grains: Dict;
  readonly mine: Dict;
}

/** What templates ask about the fleet, answered from Salt's cache. Every minion counts as connected. */
export class CachedRunners {
  readonly #cache: SaltCache;
  readonly #nodegroups: Value | undefined;
  /** By target: most minions ask the same. */
  readonly #chosen = new Map<string, Member[]>();
  #fleet: Member[] | undefined;

  constructor(cache: SaltCache, opts: Dict) {
    this.#cache = cache;
    this.#nodegroups = opts.get("nodegroups");
  }

  readMine({ name, ...target }: MineQuestion): Dict {
    const holders = this.#choose(target).filter(({ mine }) => mine.has(name));
    return new Map(holders.map(({ id, mine }) => [id, mine.get(name) ?? null]));
  }

  /** Answers a pillar's `saltutil.runner`. */
  run({ fun, args, kwargs }: Call): Value {
    const lacking = new ExecutionError(`${fun} can't be answered from Salt's cache`);
    const runner = RUNNERS.get(fun);
    if (!runner) throw lacking;
    const named: Named = bindArguments(runner, args, kwargs).named;
    const { tgt: expr = "*", tgt_type: type = "glob", fun: names = "" } = named;
    if (this.#compile({ type, expr }).needsPillar) throw new ExecutionError(NO_PILLAR_TARGETS);
    const chosen = this.#choose({ type, expr });
    const ids = chosen.map(({ id }) => id);
    switch (fun) {
      case "cache.grains":
        return new Map(chosen.map(({ id, grains }) => [id, grains]));
      case "cache.mine":
        return new Map(chosen.map(({ id, mine }) => [id, mine]));
      case "manage.up":
      case "manage.present":
        return ids;
      case "manage.down":
        return [];
      case "manage.status":
        return dict({ up: ids, down: [] });
      case "mine.get": {
        const read = (name: string) => [name, this.readMine({ type, expr, name })] as const;
        if (typeof names === "string" && !names.includes(",")) return read(names)[1];
        const listed = typeof names === "string" ? names.split(",") : names;
        return new Map(listed.map(read).filter(([, entries]) => isTruthy(entries)));
      }
      default:
        throw lacking;
    }
  }

  #compile(spec: TargetSpec) {
    try {
      return compileTarget({ ...spec, nodegroups: this.#nodegroups });
    } catch (error) {
      throw error instanceof TargetError ? new ExecutionError(error.message) : error;
    }
  }

  #choose(spec: TargetSpec): Member[] {
    this.#fleet ??= this.#cache.ids.flatMap((id) => {
      const { grains } = this.#cache.read(id);
      return grains ? { id, grains, mine: this.#cache.mine(id) } : [];
    });
    const key = JSON.stringify([spec.type, spec.expr]);
    const target = this.#compile(spec);
    const chosen =
      this.#chosen.get(key) ?? this.#fleet.filter((minion) => this.#cache.matches(target, minion));
    this.#chosen.set(key, chosen);
    return chosen;
  }
}
