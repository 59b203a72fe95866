import type { Role } from "../../../libs/protocol/index.ts";
import type { Term } from "../term.ts";

/** The role of the credential that this name holds now. */
export function roleOf({ state, authority }: Term, name: string): Role | undefined {
  const record = state.operators.get(name);
  if (record) return record.state === "issued" ? record.role : undefined;
  return name === authority.seeds.firstAdmin.name ? "admin" : undefined;
}
