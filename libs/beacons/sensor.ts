import {
  type ArgumentsOf,
  bindArguments,
  mapping,
  optional,
  type ParameterList,
} from "../execution/index.ts";
import { type Dict, dict, type Value } from "../python/index.ts";

export interface Reading {
  /** Follows `salt/beacon/MINION/NAME/` in the event's tag. */
  readonly tag?: string;
  readonly data: Dict;
}

export interface Surroundings {
  /** Calls a built-in function that only reads. */
  call(fun: string, ...args: Value[]): Promise<Value>;
  /** A monotonic time, in milliseconds. */
  now(): number;
}

/** What one kind of beacon looks at. Making one only checks its settings; it starts with its first look. */
export interface Sensor {
  look(surroundings: Surroundings): Promise<Reading[]>;
  /** Of a sensor that gathers changes between looks: drops those so far. */
  forget?(): Promise<unknown>;
  close?(): void;
}

export function settingsOf<P extends ParameterList>(params: P, given: Dict): ArgumentsOf<P> {
  return bindArguments({ params }, [], given).named;
}

/** The settings under one name, such as a service's, which may be left empty. */
export function optionsOf(options: Value): Dict {
  return settingsOf({ options: optional(mapping) }, dict({ options })).options ?? dict();
}
