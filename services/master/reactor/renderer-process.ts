import {
  ChannelClosedError,
  type Child,
  describeExit,
  onCall,
  startChild,
} from "../../../libs/child/index.ts";
import { programArgv } from "../../../libs/config/index.ts";
import { RequestError } from "../../../libs/protocol/index.ts";
import {
  type OpenRenderer,
  RENDER_LIMIT_MS,
  renderReactions,
  runRunner,
} from "../../../libs/reactor/messages.ts";

const HEAP_LIMIT_MIB = 512;
/** For the process to kill its commands. */
const GRACE_MS = 5000;

/** Templates may loop, crash or wait for a command, so they run in a process of their own, which starts when needed. */
export const openRendererProcess: OpenRenderer = (run, signal) => {
  let current: Child | undefined;
  signal.addEventListener("abort", () => {
    current?.channel.close();
    setTimeout(() => current?.process.kill("SIGKILL"), GRACE_MS).unref();
  });

  function start(): Child {
    // What it prints is dropped: as it dies, that may hold secrets.
    const child = startChild(
      process.execPath,
      [`--max-old-space-size=${HEAP_LIMIT_MIB}`, ...programArgv("reactor")],
      { handlers: [onCall(runRunner, run)] },
    );
    void child.exited.then(() => {
      current = undefined;
    });
    return child;
  }

  return async (order) => {
    signal.throwIfAborted();
    current ??= start();
    const { channel, exited, process: child } = current;
    // It keeps the limit itself, unless it is stuck.
    const timer = setTimeout(() => child.kill("SIGKILL"), 2 * RENDER_LIMIT_MS).unref();
    try {
      return await channel.call(renderReactions, order);
    } catch (error) {
      if (!(error instanceof ChannelClosedError)) throw error;
      const limits = `Its limits are ${HEAP_LIMIT_MIB} MiB, and ${RENDER_LIMIT_MS / 1000} s for an event.`;
      throw new RequestError(
        "refused",
        `The rendering process died (${describeExit(await exited)}). ${limits}`,
      );
    } finally {
      clearTimeout(timer);
    }
  };
};
