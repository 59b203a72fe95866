import type * as v from "valibot";
import type { presenceSchema } from "../../../libs/replies/index.ts";
import { clockTime } from "./format.ts";
import { Time } from "./layout.tsx";
import { Mark, type Status } from "./marks.tsx";

export type Stretches = v.InferOutput<typeof presenceSchema>["stretches"];

export interface Moment {
  readonly at: string;
  readonly what: string;
  readonly status?: Status;
}

/** Each time that the host came or went, oldest first. */
export function momentsOf(stretches: Stretches): Moment[] {
  return stretches.flatMap(({ connected_at, disconnected_at, reason }): Moment[] => [
    { at: connected_at, what: "", status: "connected" },
    ...(disconnected_at ? [{ at: disconnected_at, what: reason ?? "", status: "offline" } as const] : []),
  ]);
}

export function Timeline({ moments }: { moments: readonly Moment[] }) {
  return (
    <ol class="timeline">
      {moments.map(({ at, what, status }) => (
        <li key={at + what + status}>
          <Time at={at} />
          <span>
            {status && <Mark status={status} />} {status && what ? `(${what})` : what}
          </span>
        </li>
      ))}
    </ol>
  );
}

interface StripProps {
  readonly stretches: Stretches;
  readonly from: number;
  readonly to: number;
  /** When a job was published. */
  readonly pin?: number;
}

/** Solid while the host was connected, and hatched while it wasn't. It begins no earlier than the record does. */
export function PresenceStrip({ stretches, from, to, pin }: StripProps) {
  const first = stretches[0] ? Date.parse(stretches[0].connected_at) : from;
  const start = Math.min(Math.max(from, first), pin ?? to);
  const share = (time: number): number =>
    Math.min(Math.max((time - start) / Math.max(to - start, 1), 0), 1) * 100;
  return (
    <div class="strip" aria-hidden="true">
      <div class="strip-track">
        {stretches.map(({ connected_at, disconnected_at }) => {
          const left = share(Date.parse(connected_at));
          const right = disconnected_at ? share(Date.parse(disconnected_at)) : 100;
          return <span key={connected_at} style={{ left: `${left}%`, width: `${right - left}%` }} />;
        })}
        {pin !== undefined && <i style={{ left: `${share(pin)}%` }} />}
      </div>
      <div class="strip-scale">
        <span>{clockTime(start)}</span>
        <span>{clockTime(to)}</span>
      </div>
      <div class="strip-key">
        <span class="on">Connected</span>
        <span class="off">Offline</span>
        {pin !== undefined && <span class="pin">Job published</span>}
      </div>
    </div>
  );
}
