import type { RunUpdate } from "../../../libs/client/index.ts";

/**
 * Where a job's changes stand in the log, which any server can tell. The history has only times, and none for a run
 * that is queued.
 */
export interface Place {
  readonly time: number;
  readonly sequence?: number;
}

export interface Step {
  readonly place: Place | undefined;
  readonly updates: RunUpdate[];
}

export const PLACE_PATTERN = String.raw`\d{1,18}(-\d{1,15})?`;

const microseconds = ({ time }: Place): number => Math.round(time * 1000);

export function idOf(place: Place): string {
  return place.sequence === undefined ? `${microseconds(place)}` : `${microseconds(place)}-${place.sequence}`;
}

/** Either may go back: sequences when a broker loses its last writes, and times when its clock is set. */
export function isAfter(place: Place, id: string): boolean {
  const [time = 0, sequence = Number.POSITIVE_INFINITY] = id.split("-").map(Number);
  return microseconds(place) > time || (place.sequence ?? 0) > sequence;
}

/** One entry's updates are one step. Those from the history are put back in the order in which they happened. */
export function stepsOf(updates: RunUpdate[], entry: Place | undefined): Step[] {
  if (entry) return updates.length > 0 ? [{ place: entry, updates }] : [];
  const byTime = new Map<number, RunUpdate[]>();
  for (const update of updates) {
    const { finishedAt, startedAt, releasedAt } = update.run;
    const time = finishedAt ?? startedAt ?? releasedAt ?? 0;
    if (!byTime.get(time)?.push(update)) byTime.set(time, [update]);
  }
  return Array.from(byTime)
    .sort(([a], [b]) => a - b)
    .map(([time, together]) => ({ place: time > 0 ? { time } : undefined, updates: together }));
}
