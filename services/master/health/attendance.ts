import { isConnected } from "../../../libs/protocol/index.ts";
import type { FleetState } from "../state/fleet-state.ts";

/** The accepted minions that aren't connected, and whether they are more than half. */
export function attendanceOf(state: FleetState): { down: string[]; isMostlyDown: boolean } {
  const down = state.sortedMinions.flatMap(({ id }) => (isConnected(state.presence.of(id)) ? [] : id));
  return { down, isMostlyDown: 2 * down.length > state.accepted.size };
}
