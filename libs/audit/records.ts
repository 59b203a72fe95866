import { fingerprint, sha256 } from "../bus/index.ts";
import {
  type AuditRecord,
  type Authorship,
  evidenceTime,
  type KeyRecord,
  type LogEntry,
  type TokenRecord,
} from "../protocol/index.ts";
import { keyChange } from "./key-change.ts";

interface Change extends Pick<AuditRecord, "action" | "subject" | "detail"> {
  /** Tells it from every other change of its subject. An event that is written back has a new place and time. */
  readonly identity: readonly unknown[];
}

/**
 * What the audit trail says of an entry, if anything. `keyBefore` is for a key's record that doesn't name its
 * change: the one that it replaced.
 */
export function auditRecordOf(entry: LogEntry, keyBefore?: KeyRecord): AuditRecord | undefined {
  const { event, time: at } = entry;
  if (event.type === "refused") {
    const { type, ...refusal } = event;
    return { ...refusal, at, allowed: false };
  }
  const change = changeIn(entry, keyBefore);
  if (!change || !("by" in event)) return undefined;
  const { identity, ...deed } = change;
  const { by: user, author }: Authorship = event;
  const id = sha256(JSON.stringify([event.type, entry.name, ...identity])).slice(0, 24);
  return { id, at, user, ...author, ...deed, allowed: deed.action !== "key.deny", count: 1 };
}

const VERBS = { issued: "issue", revoked: "revoke" } as const;

function changeIn({ event, name: subject, time }: LogEntry, keyBefore?: KeyRecord): Change | undefined {
  switch (event.type) {
    case "key": {
      const { action, publicKey } = event.change ?? keyChange(keyBefore, event);
      const detail = `fingerprint ${fingerprint(publicKey)}`;
      return { identity: [event.change?.id ?? time], action: `key.${action}`, subject, detail };
    }
    case "operator": {
      const { state, role, publicKey, revocations } = event;
      const identity = [state, role, publicKey, revocations];
      return { identity, action: `operator.${VERBS[state]}`, subject, detail: `role ${role}` };
    }
    case "join": {
      const { state, at, expiresAt } = event;
      const detail = state === "issued" && expiresAt ? `until ${evidenceTime(expiresAt)}` : undefined;
      return { identity: [state, at], action: `join_file.${VERBS[state]}`, subject, detail };
    }
    case "token":
      return tokenChange(subject, event);
    case "rotation": {
      const { step, generation } = event;
      return { identity: [step, generation], action: `rotation.${step}`, subject: generation };
    }
    default:
      return undefined;
  }
}

function tokenChange(id: string, { state, kind, user, expiresAt, author }: TokenRecord): Change {
  const isIssued = state === "issued";
  // No rule lets a user manage tokens, so a user who changes one is logging in or out.
  const action = author?.via === undefined ? `token.${VERBS[state]}` : isIssued ? "login" : "logout";
  const detail = `${kind} ${id}${isIssued ? `, until ${evidenceTime(expiresAt)}` : ""}`;
  return { identity: [state], action, subject: user, detail };
}
