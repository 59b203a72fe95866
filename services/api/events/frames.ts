import type { Cursor } from "../../../libs/bus/index.ts";
import type { ReplyOf, readFeed } from "../../../libs/protocol/index.ts";
import { type Dict, dict } from "../../../libs/python/index.ts";
import { jsonOf } from "../http/bodies.ts";
import { badRequest } from "../http/errors.ts";

/** Server-sent events, as Salt writes them, with an `id` to resume from. */

const GAP = dict({ reason: "Some events before this one can no longer be told. Look your jobs up." });

export function idOf({ sequence, time }: Cursor): string {
  return `${sequence}-${time}`;
}

export function cursorIn(id: string): Cursor {
  const [, sequence, time] = /^(\d{1,15})-(\d{1,13}(?:\.\d{1,9})?)$/.exec(id) ?? [];
  if (time === undefined) throw badRequest("Last-Event-ID is not an id that this API gave. Leave it out.");
  return { sequence: Number(sequence), time: Number(time) };
}

const linesOf = (tag: string, data: Dict): string => `tag: ${tag}\ndata: ${jsonOf(dict({ tag, data }))}\n`;

export function framesOf({ events, hasGap }: ReplyOf<typeof readFeed>): string {
  const frames = events.map(({ tag, data, cursor }) => `${linesOf(tag, data)}id: ${idOf(cursor)}\n\n`);
  return (hasGap ? `${linesOf("brine/events/gap", GAP)}\n` : "") + frames.join("");
}

/** It is no event. It gives a place to resume from, and keeps proxies from closing a quiet stream. */
export function markOf(cursor: Cursor): string {
  return `retry: 400\nid: ${idOf(cursor)}\n\n`;
}
