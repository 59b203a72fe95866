import { once } from "node:events";
import { Duplex, PassThrough } from "node:stream";
import * as v from "valibot";
import { expect, it, vi } from "vitest";
import { frameOf } from "../../../libs/child/frames.ts";
import {
  Channel,
  ChannelClosedError,
  childMethod,
  maybe,
  nothing,
  notification,
  onCall,
  onNotification,
  ProtocolError,
  RemoteObject,
  UnsendableError,
} from "../../../libs/child/index.ts";
import {
  ExecutionError,
  InvalidArgumentsError,
  UnknownFunctionError,
} from "../../../libs/execution/index.ts";
import { mapField, valueField } from "../../../libs/protocol/index.ts";
import { WholeFloat } from "../../../libs/python/index.ts";

const echo = childMethod("echo", valueField, valueField);
const double = childMethod("double", v.number(), v.number());
const count = notification("count", v.number());

/** Two channels over streams in memory. `wire` carries bytes to the far one. */
function connect(...handlers) {
  const [wire, back] = [new PassThrough(), new PassThrough()];
  const near = new Channel(Duplex.from({ readable: back, writable: wire }), []);
  const far = new Channel(Duplex.from({ readable: wire, writable: back }), handlers);
  return { near, far, wire };
}

const failure = (promise) => promise.then(expect.unreachable, (error) => error);

it("keeps Python's values whole", async () => {
  const { near } = connect(onCall(echo, (value) => value));
  const value = new Map([
    [2, [new WholeFloat(2), 2n ** 70n, null]],
    ["__proto__", new Uint8Array([255])],
    ["1", "\ud800"],
  ]);
  expect([...(await near.call(echo, value))]).toEqual([...value]);
});

it("answers calls in any order, and cancels only the one named", async () => {
  const { near } = connect(
    onCall(echo, (value, signal) => once(signal, "abort").then(() => `${value} ${signal.reason}`)),
  );
  const [first, second] = [new AbortController(), new AbortController()];
  const answers = [near.call(echo, "a", first.signal), near.call(echo, "b", second.signal)];
  second.abort("went first");
  expect(await answers[1]).toBe("b went first");
  first.abort("went last");
  expect(await answers[0]).toBe("a went last");
  await expect(near.call(echo, "never sent", first.signal)).rejects.toBe("went last");
});

class NarrowerError extends InvalidArgumentsError {
  name = "NarrowerError";
}

it.each([
  [new ExecutionError("no"), ExecutionError, "ExecutionError"],
  [new UnknownFunctionError("a.b"), UnknownFunctionError, "UnknownFunctionError"],
  [new NarrowerError("no"), InvalidArgumentsError, "InvalidArgumentsError"],
  [new TypeError("a bug"), ExecutionError, "TypeError"],
])("%s keeps its kind", async (thrown, Class, name) => {
  const { near } = connect(onCall(echo, () => Promise.reject(thrown)));
  const error = await failure(near.call(echo, null));
  expect([error.constructor, error.name, error.message]).toEqual([Class, name, thrown.message]);
});

it("fails only the call that is unknown, invalid or unsendable", async () => {
  const circular = [];
  circular.push(circular);
  const { near } = connect(onCall(double, (number) => ({ 0: "secret", 1: circular })[number] ?? 2 * number));
  for (const [method, params, Class, message] of [
    [echo, 1, ProtocolError, /^There is no method echo/],
    [double, "secret", ProtocolError, /^Invalid call of double: the whole: Expected number$/],
    [double, 0, ProtocolError, /^Invalid answer to double: the whole: Expected number$/],
    [double, circular, UnsendableError, /circular/],
    [double, 1, UnsendableError, /circular/],
  ]) {
    const error = await failure(near.call(method, params));
    expect([error.constructor, error.message]).toEqual([Class, expect.stringMatching(message)]);
  }
  expect(await near.call(double, 4)).toBe(8);
});

it.each([
  ["an empty frame", Buffer.alloc(4), /cut short/],
  ["an unknown type", frameOf({ type: "shout" }), /Invalid message: type/],
  ["an unknown notification", frameOf({ type: "notify", method: "x" }), /no notification x/],
  ["an invalid notification", frameOf({ type: "notify", method: "count" }), /Invalid notification count/],
  ["an answer without a call", frameOf({ type: "result", id: 7 }), /No call 7/],
])("%s closes the channel, and nothing after it is handled", async (_, bytes, message) => {
  const listen = vi.fn();
  const { far, wire } = connect(onNotification(count, listen));
  const [before, after] = [1, 2].map((params) => frameOf({ type: "notify", method: "count", params }));
  wire.write(Buffer.concat([before, bytes, after]));
  expect((await far.closed).message).toMatch(message);
  expect(listen.mock.calls).toEqual([[1]]);
});

it("fails waiting and later calls when the stream ends, and cancels no work", async () => {
  let working: AbortSignal | undefined;
  const { near, far } = connect(
    onCall(echo, (_, signal) => {
      working = signal;
      far.close();
      return new Promise(() => undefined);
    }),
  );
  await expect(near.call(echo, 1)).rejects.toBeInstanceOf(ChannelClosedError);
  await expect(near.call(echo, 2)).rejects.toBeInstanceOf(ChannelClosedError);
  expect([await far.closed, working.aborted]).toEqual([undefined, false]);
});

it("lets one side use an object of the other", async () => {
  const remote = new RemoteObject("shelf", {
    fill: [v.tuple([mapField(v.number())]), nothing],
    get: [v.tuple([maybe(v.string())]), maybe(v.number())],
  });
  const shelf = {
    items: new Map(),
    fill(items) {
      this.items = items;
    },
    get(name = "usual") {
      return this.items.get(name);
    },
  };
  const { near } = connect(...remote.serve(shelf));
  const standIn = remote.standIn((method, params) => near.call(method, params));
  for (const odd of ["constructor", "__proto__", "7"]) {
    await standIn.fill(new Map([["usual", 1]]).set(odd, 2));
    expect([await standIn.get(), await standIn.get(odd), await standIn.get("x")]).toEqual([1, 2, undefined]);
  }
  await expect(standIn.fill([1])).rejects.toThrow(/shelf.fill: 0: Expected a mapping/);
});
