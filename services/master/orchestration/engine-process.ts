import { ChannelClosedError, describeExit, startChild } from "../../../libs/child/index.ts";
import { programArgv } from "../../../libs/config/index.ts";
import { CONDUCTOR, type Engine, orchestrate } from "../../../libs/orchestration/messages.ts";
import { RequestError } from "../../../libs/protocol/index.ts";

const HEAP_LIMIT_MIB = 1024;
/** For an engine to kill its commands, or to answer an order to. A template that loops does neither. */
const GRACE_MS = 10_000;

/** Templates and states may loop, crash or change the umask, so each orchestration has a process of its own. */
export const runInProcess: Engine = async (order, conductor, { killed, ended }) => {
  ended.throwIfAborted();
  // What it prints is dropped: as it dies, that may hold pillar.
  const {
    process: child,
    channel,
    exited,
  } = startChild(
    process.execPath,
    [`--max-old-space-size=${HEAP_LIMIT_MIB}`, ...programArgv("orchestration")],
    { handlers: CONDUCTOR.serve(conductor) },
  );
  const killSoon = (): void => void setTimeout(() => child.kill("SIGKILL"), GRACE_MS).unref();
  killed.addEventListener("abort", killSoon);
  ended.addEventListener("abort", () => {
    channel.close();
    killSoon();
  });
  try {
    return await channel.call(orchestrate, order, killed);
  } catch (error) {
    if (!(error instanceof ChannelClosedError)) throw error;
    const remedy = `Its memory limit is ${HEAP_LIMIT_MIB} MiB. The view orchestration_steps shows how far it came.`;
    throw new RequestError(
      "refused",
      `The orchestration's process died (${describeExit(await exited)}). ${remedy}`,
    );
  }
};
