import type { ChildMethod } from "./methods.ts";
import { childMethod, type Handler, onCall, type Schema } from "./methods.ts";

type Signature<Args, Reply> = readonly [args: Schema<Args>, reply: Schema<Reply>];
type Methods<T> = { [Name in keyof T]: (...args: never) => unknown };

/** For each method of `T`, the schemas of its list of arguments and of its result. */
type Signatures<T extends Methods<T>> = {
  readonly [Name in keyof T]: Signature<Parameters<T[Name]>, Awaited<ReturnType<T[Name]>>>;
};

type StandIn<T extends Methods<T>> = {
  [Name in keyof T]: (...args: Parameters<T[Name]>) => Promise<Awaited<ReturnType<T[Name]>>>;
};

export type Caller = <Request, Reply>(method: ChildMethod<Request, Reply>, params: Request) => Promise<Reply>;

/** An object that one process has and the other uses. Its methods are called as `NAME.METHOD`. */
export class RemoteObject<T extends Methods<T>> {
  readonly #methods: [key: string, method: ChildMethod<unknown[], unknown>][];

  constructor(name: string, signatures: Signatures<T>) {
    this.#methods = Object.entries<Signature<unknown[], unknown>>(signatures).map(([key, [args, reply]]) => [
      key,
      childMethod(`${name}.${key}`, args, reply),
    ]);
  }

  /** For the side that has the object. */
  serve(target: T): Handler[] {
    return this.#methods.map(([key, method]) =>
      onCall(method, (args) => Reflect.apply(target[key as keyof T], target, args)),
    );
  }

  /** For the other side. */
  standIn(call: Caller): StandIn<T> {
    const methods = this.#methods.map(([key, method]) => [key, (...args: unknown[]) => call(method, args)]);
    return Object.fromEntries(methods);
  }
}
