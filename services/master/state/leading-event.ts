import { hostname } from "node:os";
import type { Clock } from "../../../libs/platform/index.ts";
import type { LogEvent } from "../../../libs/protocol/index.ts";

export function leadingEvent(epoch: string, clock: Clock): LogEvent {
  return { type: "leading", epoch, host: hostname(), at: clock.wall() };
}
