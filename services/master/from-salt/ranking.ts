import {
  type CheckFindings,
  DOUBT,
  NOT_FOUND,
  NOTHING_TO_EXTEND,
  UNDECLARED,
} from "../../../libs/states/index.ts";
import { KINDS, naming } from "../runners/migration-report.ts";

/** What each kind of `missing` is called in the ranking. */
const LACKS = { functions: "state", arguments: "argument", template_calls: "in a template" } as const;
const MAX_RANKED = 200;

const isDoubtful = (error: string) => error.includes(DOUBT);
const missesAnId = (error: string) => error.startsWith(NOTHING_TO_EXTEND);
const failsInSaltToo = (error: string) => error.includes(NOT_FOUND) || error.startsWith(UNDECLARED);

/** Minions, by something that they have in common. */
export class Groups {
  readonly #minions = new Map<string, Set<string>>();

  add(name: string, minion: string): void {
    this.#minions.set(name, (this.#minions.get(name) ?? new Set<string>()).add(minion));
  }

  largestFirst(): [string, string[]][] {
    return Array.from(this.#minions, ([name, ids]): [string, string[]] => [name, [...ids]]).sort(
      ([a, m], [b, n]) => n.length - m.length || (a < b ? -1 : 1),
    );
  }
}

export interface Blocker extends ReturnType<typeof naming> {
  readonly blocker: string;
  /** How many minions have no blocker left once this one and those above it are gone. */
  readonly freed: number;
}

/** Sorts minions into those that would run whole, those that would not, and those that can't be judged. */
export class Ranking {
  readonly whole: string[] = [];
  readonly blocked: string[] = [];
  readonly undecided: string[] = [];
  readonly doubts = new Groups();
  readonly ownFaults = new Groups();
  readonly #blockers = new Groups();

  /** `known` are blockers and doubts that the check of its states doesn't see. */
  add(
    minion: string,
    { errors, missing }: CheckFindings,
    known: { blockers: string[]; doubts: string[] },
  ): void {
    const lacks = KINDS.flatMap((kind) =>
      Object.keys(missing?.[kind] ?? {}).map((name) => `Brine lacks ${name} (${LACKS[kind]})`),
    );
    const fatal = errors.filter((error) => !failsInSaltToo(error));
    // A file that fails to render takes its states along, and others then miss them. That is no further fault.
    const causes = fatal.every(missesAnId) ? fatal : fatal.filter((error) => !missesAnId(error));
    for (const error of errors)
      if (error.startsWith(UNDECLARED) || fatal.length === 0) this.ownFaults.add(error, minion);
    const blockers = [...known.blockers, ...lacks, ...causes.filter((error) => !isDoubtful(error))];
    const doubts = [...known.doubts, ...causes.filter(isDoubtful)];
    for (const blocker of blockers) this.#blockers.add(blocker, minion);
    for (const doubt of doubts) this.doubts.add(doubt, minion);
    (blockers.length > 0 ? this.blocked : doubts.length > 0 ? this.undecided : this.whole).push(minion);
  }

  blockers(): Blocker[] {
    const ranked = this.#blockers.largestFirst();
    const lastOf = new Map(ranked.flatMap(([, ids], at) => ids.map((id) => [id, at] as const)));
    let freed = 0;
    return ranked.slice(0, MAX_RANKED).map(([blocker, ids], at) => {
      freed += ids.filter((id) => lastOf.get(id) === at).length;
      return { blocker, ...naming(ids), freed };
    });
  }
}
