import type { Permissions } from "@nats-io/jwt";
import {
  API_NAME,
  everySubjectOf,
  inboxOf,
  inboxOfCaller,
  MINION_FAMILIES,
  RIGHTS_OF_ROLE,
  type Role,
  STREAM,
  subjectOf,
  subjects,
} from "../protocol/index.ts";

/** What each kind of credential may do. An empty `allow` list would allow everything, so none is. */

const READ_LOG = [
  `$JS.API.STREAM.INFO.${STREAM}`,
  `$JS.API.STREAM.MSG.GET.${STREAM}`,
  `$JS.API.CONSUMER.CREATE.${STREAM}.*`,
  `$JS.API.CONSUMER.DELETE.${STREAM}.*`,
  "$JS.FC.>",
];

export function minionPermissions(minion: string): Permissions {
  return {
    pub: { allow: MINION_FAMILIES.map((family) => subjectOf(family, minion)) },
    sub: { allow: [subjectOf("command", minion), `${inboxOf("minion", minion)}.>`] },
  };
}

export const ENROLMENT_PERMISSIONS: Permissions = {
  pub: { allow: [subjects.enrol] },
  sub: { allow: ["_INBOX.enrol.>"] },
};

export const JOBCACHE_PERMISSIONS: Permissions = {
  pub: { allow: [...READ_LOG, subjects.projection, "_INBOX.operator.>", "_INBOX.service.>"] },
  sub: { allow: [everySubjectOf("history"), subjects.projection, `${inboxOf("service", "jobcache")}.>`] },
};

/** It logs users in and acts for their tokens. The master gives it nothing in its own name. */
export const API_PERMISSIONS: Permissions = {
  pub: { allow: [subjectOf("ask", API_NAME)] },
  sub: { allow: [`${inboxOfCaller(API_NAME)}.>`] },
};

/** Listening on these would let one operator answer in a service's place, or overhear it. */
const SERVICE_SUBJECTS = [
  ...(["ask", "command", "read", "operate", "administer", "history", "restricted"] as const).map(
    everySubjectOf,
  ),
  subjects.enrol,
  subjects.leader,
  subjects.projection,
  "_INBOX.service.>",
  "_R_.>",
  "$JS.API.STREAM.>",
  "$JS.API.CONSUMER.>",
  "$JS.FC.>",
];

export function operatorPermissions(name: string, role: Role): Permissions {
  const inbox = `${inboxOfCaller(name)}.>`;
  if (role === "restricted") return { pub: { allow: [subjectOf(role, name)] }, sub: { allow: [inbox] } };
  const requests = RIGHTS_OF_ROLE[role].flatMap((right) => (right === "login" ? [] : subjectOf(right, name)));
  if (role === "read-only") {
    // JetStream replies to any subject that a request names, so even its read API is a way to write.
    return { pub: { allow: requests }, sub: { allow: [subjects.log, inbox] } };
  }
  return {
    pub: { allow: [...requests, ...READ_LOG, subjects.leader] },
    sub: { allow: [">"], deny: SERVICE_SUBJECTS },
  };
}
