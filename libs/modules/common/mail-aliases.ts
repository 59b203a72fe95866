import { INVALID, listOf, parameter } from "../../execution/index.ts";
import { matching, singleLine } from "../../host/files/index.ts";

export const aliasName = matching("a mail alias, without colons or spaces", /^[^\s:#\0][^\s:\0]*$/);

export const aliasTarget = parameter("one or more addresses, each on one line", (value) => {
  const targets = listOf(singleLine).convert(value);
  return targets === INVALID || targets.length === 0 || targets.includes("") ? INVALID : targets.join(", ");
});
