import { join } from "node:path";
import { text } from "node:stream/consumers";
import * as v from "valibot";
import { describe, expect, it, onTestFinished } from "vitest";
import {
  ChannelClosedError,
  childMethod,
  describeExit,
  nothing,
  notification,
  onCall,
  onNotification,
  startChild,
} from "../../../libs/child/index.ts";
import { ExecutionError, UnknownFunctionError } from "../../../libs/execution/index.ts";

const greet = childMethod("greet", v.string(), v.string());
const lookUp = childMethod("lookUp", v.string(), v.string());
const wait = childMethod("wait", nothing, v.string());
const waiting = notification("waiting", nothing);

function start(program, args, options?) {
  const child = startChild(program, args, options);
  onTestFinished(() => void child.process.kill("SIGKILL"));
  return child;
}

describe("a Python child", () => {
  const python = (...handlers) =>
    start("/usr/bin/python3", [join(import.meta.dirname, "child.py")], {
      handlers,
      stdout: "pipe",
      stderr: 2,
    });

  it("answers a call, calls back, prints freely, and exits when the channel closes", async () => {
    const { channel, process, exited } = python(onCall(lookUp, (id) => `${id}.example.net`));
    const printed = text(process.stdout);
    expect(await channel.call(greet, "wëb1")).toBe("Hello, wëb1.example.net");
    channel.close();
    expect(await exited).toEqual({ code: 0, signal: null, fault: undefined });
    expect(await printed).toBe("a stray print\n");
  });

  it("sees the kind of an error, and gives its own", async () => {
    const { channel } = python(onCall(lookUp, (name) => Promise.reject(new UnknownFunctionError(name))));
    const error = await channel.call(greet, "a.b").catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ExecutionError);
    expect(String(error)).toBe("KeyError: UnknownFunctionError: 'a.b' is not available.");
  });

  it("sees a cancellation", async () => {
    const cancellation = new AbortController();
    const { channel } = python(onNotification(waiting, () => cancellation.abort(new Error("time is up"))));
    expect(await channel.call(wait, undefined, cancellation.signal)).toBe("cancel: time is up");
  });
});

it("a child that breaks the protocol is killed, and its exit says why", async () => {
  const { channel, exited } = start("sh", ["-c", "echo hello >&3; exec sleep 600"]);
  await expect(channel.call(greet, "")).rejects.toBeInstanceOf(ChannelClosedError);
  expect((await exited).signal).toBe("SIGKILL");
  expect(describeExit(await exited)).toMatch(/1751477356 bytes is over the limit of 134217728/);
});

it.each([
  ["dies", "sh", "exit code 3"],
  ["can't start", "/no/such/program", "spawn /no/such/program ENOENT"],
])("a child that %s fails its calls", async (_, program, how) => {
  const { channel, exited } = start(program, ["-c", "exit 3"]);
  await expect(channel.call(greet, "")).rejects.toBeInstanceOf(ChannelClosedError);
  expect(describeExit(await exited)).toBe(how);
});
