import { expect } from "vitest";
import type { Json } from "../../libs/python/index.ts";
import type { Request } from "./local-handler.ts";

type Arguments = Record<string, unknown>;

export interface Report {
  readonly result: boolean | null;
  readonly comment: string;
  readonly changes: Record<string, Json>;
}

/** A minion that a test can call functions and apply states on. */
export class TestMachine {
  readonly #handle: (request: Request) => Promise<Json>;

  constructor(handle: (request: Request) => Promise<Json>) {
    this.#handle = handle;
  }

  call(fun: string, args: unknown[] = [], kwargs: Arguments = {}): Promise<Json> {
    return this.#handle({ fun, args, kwargs });
  }

  /** Runs in the scratch folder, and gives the standard output. */
  async shell(script: string): Promise<string> {
    return String(await this.#handle({ script }));
  }

  /** One state run. The ids are `s0`, `s1` and so on. */
  async run(states: [string, Arguments][], test = false): Promise<Report[]> {
    const declarations = states.map(([name, given], at) => {
      const [module = "", fun] = name.split(".");
      return [
        `s${at}`,
        {
          [module]: [
            fun,
            ...Object.entries({ ...given, order: at + 1 }).map(([key, value]) => ({ [key]: value })),
          ],
        },
      ];
    });
    const returned = await this.call("state.high", [Object.fromEntries(declarations)], { test });
    if (Array.isArray(returned)) throw new Error(returned.join("\n"));
    const reports = Object.values(returned as unknown as Record<string, Report>);
    return reports.map(({ result, comment, changes }) => ({ result, comment, changes }));
  }

  async state(name: string, given: Arguments, test = false): Promise<Report> {
    return (await this.run([[name, given]], test))[0] as Report;
  }

  /** Holds a state to its promises: test mode predicts and leaves the change, and a second run finds none. */
  async converge(name: string, given: Arguments): Promise<Report> {
    const predicted = await this.state(name, given, true);
    expect(predicted.result, predicted.comment).toBeNull();
    const applied = await this.state(name, given);
    expect(applied.result, applied.comment).toBe(true);
    expect(applied.changes, applied.comment).not.toEqual({});
    const { result, changes, comment } = await this.state(name, given);
    expect({ result, changes }, comment).toEqual({ result: true, changes: {} });
    return applied;
  }
}
