import { createHash, timingSafeEqual } from "node:crypto";
import { resolve } from "node:path";
import * as v from "valibot";
import type { Value } from "../../../../libs/python/index.ts";
import { readTextFile } from "../../../../libs/yaml/index.ts";
import { type PasswordCheck, readSettings, wholeNumber } from "./authenticator.ts";

const fieldNumber = v.pipe(wholeNumber, v.minValue(1));

const settingsSchema = v.strictObject(
  {
    filename: v.string(),
    filetype: v.optional(v.literal("text", "Brine reads only the type text")),
    hashtype: v.optional(
      v.picklist(["plaintext", "md5", "sha1", "sha224", "sha256", "sha384", "sha512"]),
      "plaintext",
    ),
    field_separator: v.optional(v.pipe(v.string(), v.nonEmpty()), ":"),
    username_field: v.optional(fieldNumber, 1),
    password_field: v.optional(fieldNumber, 2),
  },
  ({ expected }) =>
    expected === "never" ? "Brine has no such setting" : "It must name the file of passwords",
);

const digest = (algorithm: string, text: string): Buffer => createHash(algorithm).update(text).digest();

/** Lines of `user:password` or `user:password:group,group`. The file is read for each login. */
export function fileCheck(options: ReadonlyMap<string, Value>, configDir: string): PasswordCheck {
  const settings = readSettings(settingsSchema, options, "external_auth (file): ^");
  const { hashtype, username_field, password_field } = settings;
  // Where the fields are moved, the others may hold anything.
  const hasGroups = username_field === 1 && password_field === 2;
  return async (name, password) => {
    const text = readTextFile(resolve(configDir, settings.filename));
    const fields = text
      .split("\n")
      .map((line) => line.trim())
      .filter((line) => !line.startsWith("#"))
      .map((line) => line.split(settings.field_separator))
      .find((each) => each[username_field - 1] === name);
    const stored = fields?.[password_field - 1] ?? "";
    const [given, expected] =
      hashtype === "plaintext"
        ? [password, stored]
        : [digest(hashtype, password).toString("hex"), stored.toLowerCase()];
    if (!timingSafeEqual(digest("sha256", given), digest("sha256", expected)) || stored === "")
      return undefined;
    const groups = hasGroups ? (fields?.[2]?.split(",") ?? []) : [];
    return { user: name, groups: groups.map((group) => group.trim()).filter(Boolean) };
  };
}
