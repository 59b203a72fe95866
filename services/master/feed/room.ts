import { readStreamInfo } from "../../../libs/bus/index.ts";
import { RequestError } from "../../../libs/protocol/index.ts";
import { HIGH_WATER } from "../room/log-room.ts";
import type { Term } from "../term.ts";

/** Below the mark for jobs, so that no flood of hooks can keep a job from being published. */
const HIGH_WATER_FOR_EVENTS = HIGH_WATER - 0.1;

export async function assertRoomForEvents({ room, connection }: Term): Promise<void> {
  const fullness = room.measure(await readStreamInfo(connection));
  if (fullness < HIGH_WATER_FOR_EVENTS) return;
  const problem = `The event log is ${Math.floor(100 * fullness)}% full, and the rest is kept for jobs`;
  throw new RequestError("unavailable", `${problem}, so nothing was done. ${room.limit.remedy}`);
}
