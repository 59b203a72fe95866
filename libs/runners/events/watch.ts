import { flag, InvalidArgumentsError, integer, oneOf, text, withDefault } from "../../execution/index.ts";
import { WRAPPING_LEVELS } from "../../output/format-output.ts";
import { listKeys } from "../../protocol/index.ts";
import { compilePythonRegex, fromPlain, globMatches } from "../../python/index.ts";
import { assertStreams, defineRunner, type RunnerContext, unsupported } from "../runner.ts";
import { followFeed } from "./feed.ts";
import { type Tagged, tagged } from "./tags.ts";

/** Streams each event as `{tag, data}`. */
export const event = defineRunner({
  doc:
    "Prints events as they happen: a tag, a tab, and JSON. tagmatch is a glob or a regular expression, and\n" +
    "count ends the command after so many matches. Tags start with brine/, or with salt/ if tagmatch does.",
  right: "read",
  params: {
    tagmatch: withDefault(text, "*"),
    count: withDefault(integer, -1),
    quiet: withDefault(flag, false),
    sock_dir: unsupported,
    pretty: withDefault(flag, false),
    node: withDefault(oneOf("master"), "master"),
  },
  async run({ tagmatch, count, quiet, pretty }, context) {
    if (count === 0) throw new InvalidArgumentsError("'count' must be above 0, or -1 for no end");
    const prefix = /^\^?salt\b/.test(tagmatch) ? "salt/" : "brine/";
    const matches = tagMatcher(tagmatch);
    let remaining = count;
    const tell = (tag: string, data: unknown): boolean => {
      if (!matches(tag)) return true;
      if (!quiet) context.onValue?.(fromPlain({ tag, data }, -WRAPPING_LEVELS), { pretty });
      return --remaining !== 0;
    };
    if (context.host.isRestricted)
      await followFeed(context, (tag, data) => tell(tag.replace(/^salt\/(?=job\/)/, prefix), data));
    else
      await listen(context, ([tag, fields, isWhole]) => {
        const present = Object.entries(fields).filter(([, value]) => value !== undefined);
        const data = { ...Object.fromEntries(present), _stamp: new Date().toISOString() };
        return tell(isWhole ? tag : prefix + tag, data);
      });
    return { value: null };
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

/** Ends when `onEvent` gives false, or the caller's signal fires. Rejects when the credential is revoked. */
async function listen(
  { host, signal, warn, onListening }: RunnerContext,
  onEvent: (event: Tagged) => boolean,
): Promise<void> {
  assertStreams(host);
  if (signal?.aborted) return;
  const done = new AbortController();
  signal?.addEventListener("abort", () => done.abort(), { signal: done.signal });
  const holders = new Map<string, string>();
  const learnKeys = (): Promise<void> =>
    host.ask(listKeys, {}).then(
      ({ keys }) => {
        for (const { publicKey, minion } of keys) holders.set(publicKey, minion);
      },
      (error: Error) => warn(`${error.message} Presence events will name keys in place of minions.`),
    );
  let failure: Error | undefined;
  let inOrder = Promise.resolve();
  const ended = new Promise((resolve) => done.signal.addEventListener("abort", resolve));
  await host.listenToEvents(
    done.signal,
    (live) => {
      inOrder = inOrder.then(() => {
        if (live.event.type === "key") holders.set(live.event.publicKey, live.name);
        for (const each of tagged(live, holders)) if (!done.signal.aborted && !onEvent(each)) done.abort();
      });
    },
    (error) => {
      failure = error;
      done.abort();
    },
  );
  inOrder = inOrder.then(learnKeys);
  onListening?.();
  await ended;
  if (failure) throw failure;
}
