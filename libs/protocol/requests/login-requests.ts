import * as v from "valibot";
import { tokenFields } from "../events/fact-events.ts";
import { backendField } from "../events/job-events.ts";
import { nameField, secondsField, valueField } from "../fields.ts";
import { method } from "./method.ts";

/** Logins, and the tokens that stand for them. The master keeps only a token's hash. */

const nothing = v.object({});
const lifeField = v.pipe(secondsField, v.gtValue(0));

const tokenInfoSchema = v.object({ id: v.string(), ...tokenFields });
export type TokenInfo = v.InferOutput<typeof tokenInfoSchema>;

/** `perms` holds the user's rules as the master's config has them now. */
const loginFields = { ...tokenInfoSchema.entries, perms: v.array(valueField) };

/** Rejects with the code `unauthenticated`, or `throttled` after too many attempts. */
export const logIn = {
  ...method(
    "login",
    "log-in",
    v.object({
      eauth: v.pipe(v.string(), v.maxLength(64)),
      username: v.pipe(v.string(), v.maxLength(1024)),
      password: v.pipe(v.string(), v.maxLength(1024)),
      /** The address that the attempt came from, for the limits on attempts. */
      source: v.optional(v.pipe(v.string(), v.maxLength(255))),
      kind: v.optional(tokenFields.kind),
      /** It can only shorten `token_expire`. */
      lifeSeconds: v.optional(lifeField),
    }),
    v.object({ token: v.string(), ...loginFields }),
  ),
  maxInFlight: 64,
};

/** Whom the request's token stands for. */
export const readLogin = method("read", "login", nothing, v.object(loginFields));

/** Revokes the request's token. */
export const logOut = method("read", "log-out", nothing, nothing);

/** The caller makes the token and sends its hash, since operators can hear each other's replies. */
export const issueToken = method(
  "administer",
  "issue-token",
  v.object({
    user: nameField,
    /** Whose rules apply: this backend's in `external_auth`, or else `publisher_acl`. */
    eauth: v.optional(backendField),
    hash: v.pipe(v.string(), v.regex(/^[0-9a-f]{64}$/, "Expected a SHA-256 in hexadecimal")),
    lifeSeconds: lifeField,
  }),
  tokenInfoSchema,
);

/** The sessions and tokens that are in force, oldest first. */
export const listTokens = method("administer", "tokens", nothing, v.array(tokenInfoSchema));

/** `match` is an id, or a user's name for all of theirs. */
export const revokeTokens = method(
  "administer",
  "revoke-tokens",
  v.object({ match: v.string() }),
  v.array(tokenInfoSchema),
);
