import { lookUp, type MinionFacts } from "./facts.ts";

/** A minion whose grain has not been looked at since it changed. */
const UNSEEN = -1;
/** A minion that shares its class with nobody. */
export const ALONE = 0;
const NO_GRAINS = 1;
export const MAX_CLASSES = 4096;
const MAX_VALUE_CHARACTERS = 200;
const MAX_COLUMNS = 32;
/** After more changes than this between two uses, starting anew is cheaper. */
const MAX_PENDING_CHANGES = 1000;
/** For fewer minions, finding them in the index costs more than matching each. */
const FEW_MINIONS = 16;

/** Sorts the fleet into classes by one grain's value. A term on that grain gives one verdict for a whole class. */
export class Column {
  /** By place in the sorted fleet. */
  readonly classes: number[];
  readonly #grain: string;
  readonly #scalars = new Map<unknown, number>();
  readonly #lists = new Map<unknown, number>();
  #count = NO_GRAINS + 1;
  #changes = 0;

  constructor(grain: string, size: number) {
    this.#grain = grain;
    this.classes = new Array<number>(size).fill(UNSEEN);
  }

  /** Of `minions[at]`, which is fetched only if it has to be. */
  classOf(place: number, minions: readonly MinionFacts[], at: number): number {
    let found = this.classes[place] as number;
    if (found === UNSEEN) this.classes[place] = found = this.#classify(minions[at] as MinionFacts);
    return found;
  }

  /** As `splice`. */
  replace(place: number, removed: number, added: number): void {
    if (removed && added) this.classes[place] = UNSEEN;
    else this.classes.splice(place, removed, ...(added ? [UNSEEN] : []));
    this.#changes++;
  }

  /** Values that no minion has any longer may have used up the classes. */
  get isWorn(): boolean {
    return this.#count === MAX_CLASSES && this.#changes > this.classes.length;
  }

  #classify({ grains }: MinionFacts): number {
    if (!grains) return NO_GRAINS;
    const value = lookUp(grains, this.#grain);
    if (typeof value !== "object" || value === null) return this.#numbered(this.#scalars, value);
    const isTexts = Array.isArray(value) && value.every((item) => typeof item === "string");
    return isTexts ? this.#numbered(this.#lists, JSON.stringify(value)) : ALONE;
  }

  #numbered(numbers: Map<unknown, number>, value: unknown): number {
    if (typeof value === "string" && value.length > MAX_VALUE_CHARACTERS) return ALONE;
    const known = numbers.get(value);
    if (known !== undefined || this.#count === MAX_CLASSES) return known ?? ALONE;
    // Counted first, so that a stop at the time limit can't give two values one number.
    const number = this.#count++;
    numbers.set(value, number);
    return number;
  }
}

/** Some minions, found in an index. It holds until the index is next used. */
export interface Placed {
  /** Absent when they are the whole fleet. */
  readonly places: Int32Array | undefined;
  /** Reading these from the minions would fetch each from memory. */
  readonly ids: readonly string[];
  column(grain: string): Column | undefined;
}

/** A fleet in the order of its ids, with a column for each of the grains that targets have used lately. */
export class FleetIndex<Minion extends MinionFacts = MinionFacts> {
  readonly #fleet: ReadonlyMap<string, Minion>;
  /** Callers keep these two while they wait, so a change is made to copies. */
  #sorted: readonly Minion[] | undefined;
  #ids: string[] = [];
  /** The least recently used comes first. */
  readonly #columns = new Map<string, Column>();
  readonly #changed = new Set<string>();

  constructor(fleet: ReadonlyMap<string, Minion>) {
    this.#fleet = fleet;
  }

  /** Call it whenever a minion joins, leaves or gets other grains. */
  noteChange(id: string): void {
    if (!this.#sorted || this.#changed.add(id).size <= MAX_PENDING_CHANGES) return;
    this.#sorted = undefined;
    this.#changed.clear();
    this.#columns.clear();
  }

  get sorted(): readonly Minion[] {
    if (!this.#sorted) {
      this.#ids = Array.from(this.#fleet.keys()).sort();
      this.#sorted = this.#ids.map((id) => this.#fleet.get(id) as Minion);
    } else if (this.#changed.size > 0) this.#sorted = this.#withChanges(this.#sorted);
    return this.#sorted;
  }

  startingWith(prefix: string): readonly Minion[] {
    const { sorted } = this;
    if (prefix === "") return sorted;
    const end = this.#countWhile((id) => id < prefix || id.startsWith(prefix));
    return sorted.slice(this.#placeFor(prefix), end);
  }

  /** Gives nothing for a few minions, or unless all are of the present fleet and in its order. */
  place(minions: readonly MinionFacts[]): Placed | undefined {
    if (minions.length <= FEW_MINIONS) return undefined;
    const { sorted } = this;
    const column = (grain: string) => this.#column(grain);
    if (minions === sorted) return { places: undefined, ids: this.#ids, column };
    const places = new Int32Array(minions.length);
    let place = this.#placeFor(minions[0]?.id ?? "");
    for (let at = 0; at < minions.length; at++) {
      while (sorted[place] !== minions[at]) if (++place >= sorted.length) return undefined;
      places[at] = place++;
    }
    return { places, ids: Array.from(places, (found) => this.#ids[found] as string), column };
  }

  #column(grain: string): Column | undefined {
    if (grain.length > MAX_VALUE_CHARACTERS) return undefined;
    const known = this.#columns.get(grain);
    const column = known && !known.isWorn ? known : new Column(grain, this.#ids.length);
    this.#columns.delete(grain);
    this.#columns.set(grain, column);
    for (const oldest of this.#columns.keys())
      if (this.#columns.size > MAX_COLUMNS) this.#columns.delete(oldest);
    return column;
  }

  #withChanges(before: readonly Minion[]): readonly Minion[] {
    let copy: Minion[] | undefined;
    for (const id of this.#changed) {
      const place = this.#placeFor(id);
      const minion = this.#fleet.get(id);
      const removed = Number(this.#ids[place] === id);
      for (const column of this.#columns.values()) column.replace(place, removed, minion ? 1 : 0);
      if (removed ? (copy ?? before)[place] === minion : !minion) continue;
      if (!copy) this.#ids = this.#ids.slice();
      copy ??= before.slice();
      copy.splice(place, removed, ...(minion ? [minion] : []));
      this.#ids.splice(place, removed, ...(minion ? [id] : []));
    }
    this.#changed.clear();
    return copy ?? before;
  }

  #placeFor(wanted: string): number {
    return this.#countWhile((id) => id < wanted);
  }

  /** A binary search: `holds` must be true of the first ids, and false of the rest. */
  #countWhile(holds: (id: string) => boolean): number {
    let [low, high] = [0, this.#ids.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (holds(this.#ids[middle] as string)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
