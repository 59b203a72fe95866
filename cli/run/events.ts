import {
  flag,
  InvalidArgumentsError,
  integer,
  oneOf,
  text,
  withDefault,
} from "../../libs/execution/index.ts";
import { formatOutput, printableLine } from "../../libs/output/index.ts";
import { listKeys } from "../../libs/protocol/index.ts";
import { compilePythonRegex, globMatches } from "../../libs/python/index.ts";
import { EXIT } from "../exit.ts";
import { MAX_WAITING_BYTES } from "../job/live-output.ts";
import type { Operator } from "../operator.ts";
import { untilInterrupted } from "../terminal/interruption.ts";
import { type Tagged, tagged } from "./event-tags.ts";
import { defineRunner, unsupported } from "./runner.ts";

export const event = defineRunner({
  doc:
    "Prints events as they happen: a tag, a tab, and JSON. tagmatch is a glob or a regular expression, and\n" +
    "count ends the command after so many matches. Tags start with brine/, or with salt/ if tagmatch does.",
  params: {
    tagmatch: withDefault(text, "*"),
    count: withDefault(integer, -1),
    quiet: withDefault(flag, false),
    sock_dir: unsupported,
    pretty: withDefault(flag, false),
    node: withDefault(oneOf("master"), "master"),
  },
  async run({ tagmatch, count, quiet, pretty }, operator, options) {
    if (count === 0) throw new InvalidArgumentsError("'count' must be above 0, or -1 for no end");
    const { terminal, printer } = operator;
    const prefix = /^\^?salt\b/.test(tagmatch) ? "salt/" : "brine/";
    const matches = tagMatcher(tagmatch);
    let [remaining, isDropping] = [count, false];
    const show = (tag: string, fields: Tagged[1]): void => {
      const present = Object.entries(fields).filter(([, value]) => value !== undefined);
      const data = { ...Object.fromEntries(present), _stamp: new Date().toISOString() };
      const json = (value: unknown): string =>
        formatOutput(value, "json", { output_indent: pretty ? "pretty" : -1 });
      printer.printText(printer.isJson ? json({ tag, data }) : `${printableLine(tag)}\t${json(data)}`);
    };
    const onEvent = ([suffix, fields]: Tagged): boolean => {
      if (!matches(prefix + suffix)) return true;
      const isFull = terminal.backlog > MAX_WAITING_BYTES;
      if (isFull && !isDropping)
        terminal.warn("Events come faster than they are read, so some are left out.");
      isDropping = isFull;
      if (!quiet && !options.quiet && !isFull) show(prefix + suffix, fields);
      return --remaining !== 0;
    };
    return untilInterrupted(
      () => listen(operator, onEvent),
      (exitCode) => exitCode,
    );
  },
});

function tagMatcher(pattern: string): (tag: string) => boolean {
  let regex: RegExp | undefined;
  try {
    regex = compilePythonRegex(`(?:${pattern})\\Z`);
  } catch {
    // Most globs are not regular expressions.
  }
  return (tag) => globMatches(pattern, tag) || (regex !== undefined && tag.search(regex) === 0);
}

/** Ends when `onEvent` gives false. */
async function listen({ client, terminal }: Operator, onEvent: (event: Tagged) => boolean): Promise<number> {
  const done = new AbortController();
  const holders = new Map<string, string>();
  const learnKeys = (): Promise<void> =>
    client.ask(listKeys, {}).then(
      ({ keys }) => {
        for (const { publicKey, minion } of keys) holders.set(publicKey, minion);
      },
      (error: Error) => terminal.warn(`${error.message} Presence events will name keys in place of minions.`),
    );
  let inOrder = Promise.resolve();
  const ended = new Promise((resolve) => done.signal.addEventListener("abort", resolve));
  await client.listenToEvents(done.signal, (live) => {
    inOrder = inOrder.then(() => {
      if (live.event.type === "key") holders.set(live.event.publicKey, live.name);
      for (const each of tagged(live, holders)) if (!done.signal.aborted && !onEvent(each)) done.abort();
    });
  });
  inOrder = inOrder.then(learnKeys);
  terminal[terminal.isInteractive ? "warn" : "info"]("Listening for events.");
  await ended;
  return EXIT.ok;
}
